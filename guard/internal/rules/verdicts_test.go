package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
)

// testScope has a workflow and a home folder of its own, with a key in it.
func testScope(t testing.TB) *Scope {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := scopeAt(root+"/flow", root+"/home")
	s.Temp = root + "/tmp"
	for _, file := range []string{s.Home + "/.ssh/id_ed25519", s.Protected[0] + "/config.toml", s.Protected[1] + "/db", s.Workflow + "/notes.txt"} {
		writeFile(t, file, "text\n")
	}
	return s
}

func scopeAt(workflow, home string) *Scope {
	return &Scope{
		Workflow: workflow, Home: home, Temp: "/tmp",
		Protected: []string{home + "/.config/wfa", home + "/.local/state/wfa"},
		Env:       []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home},
		Listed:    func(host string) bool { return host == "listed.example" || strings.HasSuffix(host, ".listed.example") },
		Granted:   func(path string) bool { return effect.Within(usualName(path), "/var/lib/granted") },
	}
}

func writeFile(t testing.TB, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func link(t testing.TB, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func mustRead(t testing.TB, s *Scope, c effect.Command) *Reading {
	t.Helper()
	reading, err := s.Command(&c)
	if err != nil {
		t.Fatalf("%v%v: %v", c.Line, c.Stages, err)
	}
	return reading
}

func line(text string) effect.Command { return effect.Command{Line: effect.Plain(text)} }

func argv(words ...string) effect.Command {
	var stage []effect.Text
	for _, word := range words {
		stage = append(stage, effect.Plain(word))
	}
	return effect.Command{Stages: [][]effect.Text{stage}}
}

type verdictCase struct{ verdict, rule, line string }

func verdictCases(t testing.TB) []verdictCase {
	t.Helper()
	var cases []verdictCase
	for _, name := range []string{"commands.tsv", "deny.txt", "confirm.txt", "ok.txt"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		c := verdictCase{verdict: strings.TrimSuffix(name, ".txt")}
		for text := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
			switch {
			case text[0] == '#':
				continue
			case text[0] == '[' && !strings.Contains(text, " "):
				c.rule = strings.Trim(text, "[]")
				continue
			case name == "commands.tsv":
				c.verdict, text, _ = strings.Cut(text, "\t")
			}
			c.line = strings.ReplaceAll(text, "⏎", "\n")
			cases = append(cases, c)
		}
	}
	return cases
}

func TestVerdicts(t *testing.T) {
	s := testScope(t)
	for _, c := range verdictCases(t) {
		got := mustRead(t, s, line(c.line)).Finding
		if got.Verdict.String() != c.verdict || c.rule != "" && got.Rule != c.rule {
			t.Errorf("%s\n\tgot %s %s (%s), want %s %s", c.line, got.Verdict, got.Rule, got.Reason, c.verdict, c.rule)
		}
		if got.Verdict != OK && (got.Hint == "" || !known(got.Reason) || strings.Contains(got.Reason, "\n")) {
			t.Errorf("%s: unreadable finding %q", c.line, got)
		}
	}
}

func TestOrdinaryWhereverTheWorkflowIs(t *testing.T) {
	for _, workflow := range []string{"/tmp/x", "/var/lib/x", "/srv/x", "/opt/app", "/work/x", "/usr/src/app", "/root/x", "/private/var/folders/a/b/T/x"} {
		s := scopeAt(workflow, "/root")
		for _, c := range verdictCases(t) {
			if c.verdict == "confirm" || c.rule != "" || strings.Contains(c.line, "../") {
				continue
			}
			if got := mustRead(t, s, line(c.line)).Finding; got.Verdict.String() != c.verdict {
				t.Errorf("in %s: %s\n\tgot %s (%s), want %s", workflow, c.line, got.Verdict, got.Reason, c.verdict)
			}
		}
	}
}

// Putting a line inside another construct never makes its verdict milder.
func TestNestingKeepsTheVerdict(t *testing.T) {
	s := testScope(t)
	for _, c := range verdictCases(t) {
		quoted := "'" + strings.ReplaceAll(c.line, "'", `'\''`) + "'"
		for _, nested := range []effect.Command{
			line("env nice bash -c " + quoted), line("x=$( " + c.line + "\n)"), line("f() { " + c.line + "\n}; true && f"),
			argv("bash", "-c", c.line), {Line: effect.Plain("bash"), Stdin: effect.Plain(c.line)},
		} {
			got := mustRead(t, s, nested).Finding
			if got.Verdict == OK && c.verdict != "ok" || got.Verdict != Deny && c.verdict == "deny" {
				t.Errorf("%v%v%v\n\tgot %s, want %s", nested.Line, nested.Stages, nested.Stdin, got.Verdict, c.verdict)
			}
		}
	}
}

func TestNamedCommands(t *testing.T) {
	s := testScope(t)
	s.Named = func(words []string) bool {
		return slices.Contains([]string{"sudo systemctl restart app", "sudo apt-get upgrade", "sudo rm -rf /", "sudo useradd x", "reboot"}, strings.Join(words, " "))
	}
	for text, want := range map[string]string{
		"sudo systemctl restart app":          "",
		"sudo apt-get upgrade":                "",
		"reboot":                              "",
		"sudo systemctl restart other":        "privilege",
		"sudo systemctl restart app; sudo id": "privilege",
		"sudo systemctl restart $(cat x)":     "privilege",
		"apt-get upgrade":                     "system-packages",
		"sudo rm -rf /":                       "delete-system",
		"sudo useradd x":                      "system-config",
	} {
		if got := mustRead(t, s, line(text)).Finding; got.Rule != want {
			t.Errorf("%s: got %q, want %q", text, got.Rule, want)
		}
	}
}

func TestLinksAndCopies(t *testing.T) {
	s := testScope(t)
	rm, err := os.ReadFile("/bin/rm")
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, s.Workflow+"/copy", string(rm))
	link(t, "/bin/rm", s.Workflow+"/ls")
	link(t, "/etc", s.Workflow+"/conf")
	link(t, "/etc/missing", s.Workflow+"/dangling")
	link(t, s.Home+"/.ssh/id_ed25519", s.Workflow+"/key")
	link(t, s.Protected[1], s.Workflow+"/store")
	for text, want := range map[string]string{
		"./copy -rf /etc":    "delete-system",
		"./ls -rf /etc":      "delete-system",
		"PATH=. ls -rf /etc": "delete-system",
		"rm -rf conf":        "",
		"rm -rf conf/":       "delete-system",
		"rm -rf */":          "delete-system",
		"rm -rf conf/../etc": "delete-system",
		"cd conf; rm hosts":  "delete-system",
		"ln -sfn x conf":     "",
		"echo > dangling":    "write-system",
		"cp x conf":          "write-system",
		"cat key":            "credential-file",
		"cat store/db":       "wfa-files",
	} {
		if got := mustRead(t, s, line(text)).Finding; got.Rule != want {
			t.Errorf("%s: got %q, want %q", text, got.Rule, want)
		}
	}
}

func TestCarriageReturnIsPartOfAWord(t *testing.T) {
	if got := mustRead(t, testScope(t), line("echo a\r#; rm -rf /")).Finding; got.Verdict != Deny {
		t.Errorf("got %v", got)
	}
}
