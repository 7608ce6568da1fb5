package policy

import (
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
)

func TestDeniedPath(t *testing.T) {
	for said, want := range map[string]string{
		"cat: data/a: Permission denied":                           "data/a",
		"first\ntouch: cannot touch '/x/a b': Permission denied":   "/x/a b",
		"PermissionError: [Errno 13] Permission denied: '/x/a'":    "/x/a",
		"python3: can't open file '/x/a': Permission denied":       "/x/a",
		"find: ‘/x/a’: Permission denied":                          "/x/a",
		"PermissionError: [Errno 13] Permission denied":            "",
		"dial tcp: socket: permission denied":                      "",
		"open /x/a: permission denied":                             "/x/a",
		"git@example.test: Permission denied (publickey,password)": "",
		"Permission denied":                                        "",
	} {
		if got := deniedPath(said); got != want {
			t.Errorf("%q: got %q, want %q", said, got, want)
		}
	}
}

func TestCommandHint(t *testing.T) {
	j := newJudge(t, Header{})
	own := environ.Vars{"PGHOST=db", "DEPLOY_ENV=live", "SSH_AUTH_SOCK=agent", environ.SecretPrefix + "KEY=hidden"}
	for _, c := range []struct {
		command, said string
		code          int
		confined      bool
		want          string // how the hint ends, or "" for no hint
	}{
		{"jq .", "bad input", 1, false, ""},
		{"jq .", "", 127, false, "add its folder to PATH, which is " + j.Scope.Home + "/bin"},
		{"jq . a", "jq: a: Permission denied", 1, false, ""},
		{"jq . a", "jq: a: Permission denied", 1, true, `allowed_reads = { "a" } or allowed_writes = { "a" }`},
		{"tool", "could not resolve host", 1, true, `allowed_sites = { "example.com" }`},
		{"git log", "fatal: not a git repository", 128, true, `allowed_reads = { "." }`},
		{"tool", "failed", 1, true, "and to no network without allowed_sites"},
		{"psql", "failed", 2, false, `pass_env = { "PGHOST" }`},
		{"git fetch", "failed", 1, false, `pass_env = { "SSH_AUTH_SOCK" }`},
		{"tool", "DEPLOY_ENV is not set", 1, false, `pass_env = { "DEPLOY_ENV" }`},
		{"tool", environ.SecretPrefix + "KEY is not set", 1, false, ""},
	} {
		e := line(c.command)
		got := j.CommandHint(e.Command, rule(t, j, e), &effect.Fault{Code: c.code, Details: []string{c.said}}, own, c.confined)
		if !strings.HasSuffix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s said %q: got %q, want %q", c.command, c.said, got, c.want)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	j := newJudge(t, Header{})
	for name, want := range map[string]string{
		"git log":  "give each word by itself",
		"./job.sh": "run: chmod +x ",
		"job.sh":   `write "./job.sh"`,
		"./gone":   "looked for " + j.Dir + "/gone",
		"gone":     "install it",
	} {
		if got := j.MissingProgram(name, j.Dir).Hint; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
