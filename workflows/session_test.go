package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// sitting is a session whose person, if there is one, counts the questions and says yes.
type sitting struct {
	*workflows.Session
	t     *testing.T
	asked int
}

func (d *desk) sit(workflow string, attended bool) *sitting {
	d.t.Helper()
	s, o := &sitting{t: d.t}, workflows.SessionOptions{Workflow: workflow}
	if attended {
		o.Approver = guard.ApproverFunc(func(context.Context, guard.Question) (guard.Answer, error) { s.asked++; return guard.Yes, nil })
	}
	var err error
	if s.Session, err = d.NewSession(o); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(s.Close)
	return s
}

// enter takes pairs of an entry, or ":STEP", and its values or "!" and the kind of its error.
func (s *sitting) enter(pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		run := s.Eval
		text, isStep := strings.CutPrefix(pair[0], ":")
		if isStep {
			run = s.RunTo
		}
		values, err := run(s.t.Context(), text)
		got := strings.Join(values, ", ")
		if err != nil {
			got = "!" + string(effect.AsFault(err, "").Kind)
		}
		if got != pair[1] {
			s.t.Fatalf("%s: got %s (%v), want %s", pair[0], got, err, pair[1])
		}
	}
}

func (d *desk) wantRuns(n int) {
	d.t.Helper()
	if runs, err := d.Runs(stores.RunQuery{}); err != nil || len(runs) != n {
		d.t.Fatalf("want %d runs, got %+v, %v", n, runs, err)
	}
}

func TestSessionGrantsAndRecords(t *testing.T) {
	d := newDesk(t, workflows.Options{})
	s := d.sit("", true)
	s.enter("local a, b = 1, { 2 }", "", "a + 1, b", "2, { 2 }", "_", "2", "local a", "", "a", "nil", "os.time() > 0", "true",
		`function note() fs.append("a.txt", "x") end`, "", "error('x')", "!script", "a +* 1", "!syntax", "workflow {}", "!usage",
		`state.set("n", 1)`, "", `state.get("n")`, "1")
	d.wantRuns(0)
	s.enter("note()", "", `fs.read("a.txt")`, `"x"`)
	if d.wantRuns(2); s.asked != 0 {
		t.Error("a literal was asked about")
	}
	s.enter(`name = "b.txt"`, "", `fs.write(name, "y")`, "", `fs.write(name, "z")`, "")
	if s.asked != 1 {
		t.Errorf("a computed path was asked about %d times", s.asked)
	}
	s.enter(fmt.Sprintf("pcall(fs.read, %q)", filepath.Join(d.home, "config.toml")), "!refused", "#name", "5")
	d.wantRuns(5)
	d.sit("", false).enter(`pcall(fs.write, "c.txt", "")`, "!waiting")
	if d.wantRuns(6); d.read("b.txt") != "z" {
		t.Error("the file was not written")
	}
}

func TestSessionRunsNoEffectThatItCannotRecord(t *testing.T) {
	d := newDesk(t, workflows.Options{})
	_, data := d.Folders()
	journals := filepath.Join(data, "journals")
	if err := errors.Join(os.RemoveAll(journals), os.WriteFile(journals, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if d.sit("", true).enter(`pcall(fs.write, "a.txt", "x")`, "!storage"); d.read("a.txt") != "" {
		t.Error("the effect ran")
	}
}

func TestSessionKeepsSecrets(t *testing.T) {
	d := newDesk(t, workflows.Options{})
	d.write("token.txt", "fetched-token")
	s := d.sit("", true)
	s.enter(`raw = shell.run{ "cat", "token.txt" }.stdout`, "")
	if err := s.Remember(`x = "fetched-token"`, `y = "s3cr3t-value"`, `h = "Bearer abcdef123"`, `password = "hunter22"`, `secret("api")`); err != nil {
		t.Fatal(err)
	}
	s.enter("token = secret.wrap(raw)", "", "raw", `"[secret wrapped]"`, `fs.read("token.txt")`, `"[secret wrapped]"`, "print(raw)", "", `z = "s3cr3t-value"`, "")
	if err := s.Remember("1"); err != nil || !slices.Equal(s.History(), []string{`secret("api")`, "1"}) {
		t.Errorf("the history is %q, %v", s.History(), err)
	}
	if _, err := s.Save("out.lua", false); err == nil || d.printed.String() != "[secret wrapped]\n" {
		t.Errorf("saved with %v, printed %q", err, d.printed.String())
	}
	err := filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		if info, _ := entry.Info(); strings.Contains(string(text), "fetched-token") || entry.Name() == "history" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s holds the secret, or others can read it", path)
		}
		return err
	})
	s.Close() // until then its runs may still be overwritten, so they cannot be purged
	if err = errors.Join(err, d.Purge("runs")); err != nil || len(s.History()) > 0 {
		t.Errorf("after a purge the history is %q, %v", s.History(), err)
	}
}

const steppedWorkflow = `workflow { inputs = { n = { default = 2 } } }
local count = step("Count", function() fs.append("log", "1") return #fs.read("log") end)
local function main()
  step("Scale", function() fs.append("log", "2") return count * inputs.n end)
  if count == 0 then step("Never", function() end) else fs.append("log", "L") end
  for _, word in ipairs{ "p", "q" } do step("Do " .. word, function() fs.append("log", word) return word end) end
end
main()
return { count = count }`

func TestSessionSteps(t *testing.T) {
	d := newDesk(t, workflows.Options{})
	d.write("job.lua", steppedWorkflow)
	d.sit("job.lua", false).enter(":1", "!waiting")
	s := d.sit("job.lua", true)
	s.enter(":1", "1", ":count", "2", "count", "2", ":2", "4", "count = 5", "", ":Scale", "10", ":3", "!script", ":9", "!usage")
	if got := d.read("log"); got != "1122" || s.asked != 1 {
		t.Fatalf("the log is %q after %d questions", got, s.asked)
	}
	s.enter(":5", `"p"`, ":", "{ count = 5 }", ":", "!usage", ":6", `"q"`)
	if got := d.read("log"); got != "1122Lpqq" {
		t.Errorf("the log is %q", got)
	}

	plan, _ := d.Plan("job.lua", nil)
	yes := guard.ApproverFunc(func(context.Context, guard.Question) (guard.Answer, error) { return guard.Yes, nil })
	if _, _, err := d.Approve(t.Context(), "job.lua", workflows.ApproveOptions{Terms: runner.Terms{Seal: plan.Seal}, Approver: yes}); err != nil {
		t.Fatal(err)
	}
	d.sit("job", false).enter(":1", "9", `fs.read("log")`, "!waiting", ":2", "18", "function main() end", "", ":1", "!waiting")

	d.write("tight.lua", `workflow { restricted_mode = true, allowed_reads = { "log" } }`)
	d.sit("tight.lua", true).enter(`fs.exists("log")`, "true", `fs.write("log", "")`, "!refused")
}

func TestSavingLeavesOutWhatOnlyLookedAtATable(t *testing.T) {
	d := newDesk(t, workflows.Options{})
	s := d.sit("", false)
	for _, entry := range []string{`t = { a = {} }`, `{ 1, name = "x (y)" }`, `t["a"]`, `{ print("a") }`, `{ print "b" }`} {
		if _, err := s.Eval(t.Context(), entry); err != nil {
			t.Fatal(err)
		}
	}
	const want = "t = { a = {} }\n_ = { print(\"a\") }\n_ = { print \"b\" }\n"
	if problems, err := s.Save("saved.lua", false); err != nil || len(problems) > 0 || d.read("saved.lua") != want {
		t.Errorf("%v %v\n%s", problems, err, d.read("saved.lua"))
	}
}

// TestSavedWorkflowDoesTheSame compares what random sessions and the workflows saved from them print.
func TestSavedWorkflowDoesTheSame(t *testing.T) {
	entries := []string{
		"local a = a + 1", "local a, b = b, a -- swap", "a = a * 2", "local function f() return a - b end", "function f() return a + b end",
		"local c", "local c = f()", "do local a = 0 end local a = a + 3", `local s = "local s" local b = b + #s`, "(function() b = b + 1 end)()",
		"if a then return end", "return a", "local d = a return d", "t = { a, b }", "t", "table.insert(t, a)", "a + #t", "f() -- call", "type(_)", "error('skipped')", "nope()",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		d := newDesk(t, workflows.Options{})
		s := d.sit("", false)
		s.enter("local a, b, t = 1, 2, {}", "", "function f() return c or 0 end", "", "c = 1", "", "a", "1")
		for range 12 {
			_, _ = s.Eval(t.Context(), entries[random.IntN(len(entries))])
		}
		s.enter("print(a, b, c, f(), #t)", "")
		want := d.printed.String()
		if problems, err := s.Save("saved.lua", false); err != nil || len(problems) > 0 {
			t.Fatalf("%v %v\n%s", problems, err, d.read("saved.lua"))
		}
		d.printed.Reset()
		if d.runOnce("saved.lua"); !strings.HasSuffix(d.printed.String(), "\n"+want) {
			t.Fatalf("want %q, got %q from\n%s", want, d.printed.String(), d.read("saved.lua"))
		}
		if _, err := s.Save("saved.lua", false); !errors.Is(err, os.ErrExist) {
			t.Fatalf("saving again: %v", err)
		}
	}
}

func TestSessionCompletes(t *testing.T) {
	s := newDesk(t, workflows.Options{}).sit("", false)
	s.enter(`local order = { items = { total = 1, ["to do"] = 2 } }`, "", `word = "x"`, "")
	for text, want := range map[string]string{
		"x = http.ge": "9 [get]", "print(orde": "6 [order]", "'a'..order.items.to": "17 [total]", "word:upp": "5 [upper]", "nope.x": "5 []",
	} {
		if start, names := s.Complete(text); fmt.Sprint(start, names) != want {
			t.Errorf("%s: got %d %v, want %s", text, start, names, want)
		}
	}
}
