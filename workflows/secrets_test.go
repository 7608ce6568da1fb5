package workflows_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// wantNowhere fails if a file in wfa's folder holds the text.
func (p *post) wantNowhere(text string) {
	p.t.Helper()
	p.check(filepath.WalkDir(p.home, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			p.t.Errorf("%q is in %s", text, path)
		}
		return err
	}))
}

func TestWrappingOverwritesWhatTheRunHasRecorded(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	const token = "tok-81c2f7d90ab3"
	p.write("token", token)
	p.approve(`local token = fs.read("token")
		step("Try " .. token, function() shell.run{ "true", token } end)
		pcall(fs.read, "old/" .. token)
		pcall(step, "Fail", function() error("bad " .. token) end)
		secret.wrap(token)
		assert(not pcall(state.set, "token", token))
		step("After", function() end)`)
	run, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{})
	p.check(err)
	if text, _ := json.Marshal(run); strings.Contains(string(text), token) {
		t.Errorf("the run's log holds the token: %s", text)
	}
	p.wantNowhere(token)
	var steps []string
	for record, err := range p.Records(stores.Query{Kinds: []stores.Kind{stores.KindStep}, Oldest: true}) {
		if p.check(err); record.Status != stores.StatusRunning {
			steps = append(steps, record.Step)
		}
	}
	if got := strings.Join(steps, ", "); got != "Try xxxxxxxxxxxxxxxx, Fail, After" {
		t.Errorf("the audit has the steps %s", got)
	}
}

func TestADerivedSecretStaysMaskedInLaterEntries(t *testing.T) {
	b := newBench(t)
	s, err := b.NewSession(workflows.SessionOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var shown []string
	for _, entry := range []string{
		`key = secret.wrap("made-up-" .. "key")`,
		`shell.run({ "tee", "signed" }, { stdin = encoding.hmac("text", key) }).code`,
		`fs.read("signed")`,
	} {
		if shown, err = s.Eval(t.Context(), entry); err != nil {
			t.Fatal(err)
		}
	}
	contains(t, shown[0], "[secret derived]")
}

func TestPurgingAWorkflowTakesWhatWasTypedOfIt(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	p.approve(`print(1)`)
	s, err := p.NewSession(workflows.SessionOptions{Workflow: "job.lua"})
	p.check(err)
	defer s.Close()
	p.check(s.Remember(`fs.read("payroll")`))
	p.check(p.PurgeWorkflow("job"))
	p.wantNowhere("payroll")
}
