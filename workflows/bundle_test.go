package workflows_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/bundle"
)

// voyage is an approver's machine and a worker's, with a keeper in memory between them.
type voyage struct {
	*testing.T
	dir              string
	now              time.Time
	approver, worker *workflows.Engine

	state   approvals.Values
	revoked time.Time
	spent   int
	// fence is the answer to Changing.
	fence error
}

func (v *voyage) Standing(context.Context, *approvals.Approval) (approvals.Values, time.Time, error) {
	return v.state, v.revoked, nil
}

func (v *voyage) Spend(_ context.Context, a *approvals.Approval) (bool, error) {
	v.spent++
	return v.spent <= a.MaxRuns, nil
}

func (v *voyage) Meter(context.Context, *approvals.Approval, int64) (int64, error) { return 0, nil }

func (v *voyage) Changing(context.Context) error { return v.fence }

func (v *voyage) Keep(_ context.Context, _ *approvals.Approval, _, changes approvals.Values) error {
	maps.Copy(v.state, changes)
	return nil
}

func (v *voyage) must(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

// newVoyage approves flows/job.lua, for three runs.
func newVoyage(t *testing.T, now time.Time, files map[string]string) *voyage {
	t.Parallel()
	v := &voyage{T: t, dir: t.TempDir(), now: now, state: approvals.Values{}}
	for name, text := range files {
		path := filepath.Join(v.dir, name)
		v.must(os.MkdirAll(filepath.Dir(path), 0o700))
		v.must(os.WriteFile(path, []byte(text), 0o700))
	}
	open := func() *workflows.Engine {
		e, err := workflows.Open(workflows.Options{
			Home: t.TempDir(), Dir: v.dir, Now: func() time.Time { return v.now },
			Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "WFA_SECRET_API=hunter2-hunter2"},
		})
		v.must(err)
		t.Cleanup(func() { e.Close() })
		return e
	}
	v.approver, v.worker = open(), open()
	plan, err := v.approver.Plan("flows/job.lua", nil)
	v.must(err)
	_, _, err = v.approver.Approve(t.Context(), "flows/job.lua", workflows.ApproveOptions{Terms: runner.Terms{Seal: plan.Seal, Yes: true, MaxRuns: new(3)}})
	v.must(err)
	return v
}

func (v *voyage) pack() *bundle.Parcel {
	v.Helper()
	p, err := v.approver.Bundles().Pack("job", nil)
	v.must(err)
	return p
}

func (v *voyage) run(b *approvals.Bundle, o bundle.Options) *workflows.Run {
	v.Helper()
	arrival, err := v.worker.Bundles().Unpack(b, []approvals.Key{b.Key})
	v.must(err)
	o.Keeper, o.Resume = v, "go on"
	return arrival.Run(v.Context(), o)
}

func (v *voyage) refuses(err error, why string) {
	v.Helper()
	if fault, _ := err.(*effect.Fault); fault == nil || !strings.Contains(fault.Message, why) { //nolint:errorlint // a nil *Fault must count as none
		v.Errorf("got %v, want a refusal that says %q", err, why)
	}
}

func TestABundleBringsItsFilesAndGrants(t *testing.T) {
	v := newVoyage(t, time.Now(), map[string]string{
		"flows/job.lua":   `fs.write("out/said.txt", require("../shared/word") .. shell.run("./say.sh").stdout) state.set("n", state.get("n", 0) + 1)`,
		"flows/say.sh":    "#!/bin/sh\nprintf there\n",
		"shared/word.lua": `return "hello "`,
	})
	p := v.pack()
	v.must(os.RemoveAll(v.dir))
	v.state["n"] = json.RawMessage("41")
	run := v.run(p.Bundle, bundle.Options{})
	said, _ := os.ReadFile(filepath.Join(filepath.Dir(run.Path), "out", "said.txt"))
	if run.Error != nil || string(said) != "hello there" || string(v.state["n"]) != "42" || !strings.Contains(run.ApprovedBy, p.Bundle.Key.String()) {
		t.Errorf("error %v, said %q, state %s, approved by %s", run.Error, said, v.state["n"], run.ApprovedBy)
	}
	if stays := strings.Join(p.Plan.Stays(p.Approval.Grants), "\n"); !strings.Contains(stays, "what it writes: out") {
		t.Errorf("stays: %s", stays)
	}

	v.must(os.WriteFile(filepath.Join(filepath.Dir(run.Path), "say.sh"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	if run := v.run(p.Bundle, bundle.Options{}); run.Error != nil {
		t.Errorf("a file that was changed on the worker was not put back: %v", run.Error)
	}
	_, err := v.worker.Run(t.Context(), run.Path, workflows.RunOptions{})
	v.refuses(err, "never been approved")
}

func TestAWorkerRefusesWhatIsNotApproved(t *testing.T) {
	v := newVoyage(t, time.Now(), map[string]string{"flows/job.lua": `workflow { inputs = { word = { type = "string", default = "" } } } return 1`})
	b := v.pack().Bundle
	stranger, err := v.worker.Bundles().Key()
	v.must(err)
	_, err = v.worker.Bundles().Unpack(b, []approvals.Key{stranger})
	v.refuses(err, "does not trust")
	for _, changed := range []approvals.Bundle{
		{Body: bytes.Replace(b.Body, []byte(`"max_runs":3`), []byte(`"max_runs":9`), 1), Key: b.Key, Signature: b.Signature},
		{Body: b.Body, Key: stranger, Signature: b.Signature},
		{Body: b.Body, Key: b.Key},
	} {
		_, err = v.worker.Bundles().Unpack(&changed, []approvals.Key{b.Key, stranger})
		v.refuses(err, "changed after it was signed")
	}

	v.revoked = v.now
	v.refuses(v.run(b, bundle.Options{}).Error, "was revoked")
	v.revoked, v.spent = v.now.Add(-time.Second), 2
	if run := v.run(b, bundle.Options{}); run.Error != nil {
		t.Errorf("the last run of the budget: %v", run.Error)
	}
	v.refuses(v.run(b, bundle.Options{}).Error, "spent its budget")

	_, err = v.approver.Bundles().Pack("job", map[string]any{"word": "Bearer hunter2-hunter2"})
	v.refuses(err, "holds a secret")
	v.now = v.now.AddDate(0, 2, 0)
	v.refuses(v.run(b, bundle.Options{}).Error, "expired")
	_, err = v.approver.Bundles().Pack("job", nil)
	v.refuses(err, "expired")
}

func TestLargeFilesDoNotTravel(t *testing.T) {
	v := newVoyage(t, time.Now(), map[string]string{"flows/job.lua": `workflow { sealed = "big.txt" }`, "flows/big.txt": strings.Repeat("x", approvals.MaxBundled)})
	_, err := v.approver.Bundles().Pack("job", nil)
	v.refuses(err, "512 KiB")
}

func TestNoChangeIsMadeThatTheKeeperHasNotHeardOf(t *testing.T) {
	v := newVoyage(t, time.Now(), map[string]string{"flows/job.lua": `pcall(fs.write, "a.txt", "x") fs.write("a.txt", "x")`})
	b := v.pack().Bundle
	v.fence = effect.Faultf(effect.KindInterrupted, "replaced")
	run := v.run(b, bundle.Options{})
	v.refuses(run.Error, "replaced")
	written := filepath.Join(filepath.Dir(run.Path), "a.txt")
	if _, err := os.Stat(written); err == nil {
		t.Error("the file was written")
	}

	_, err := v.worker.Resume(t.Context(), run.ID, workflows.ResumeOptions{Seal: run.Seal})
	v.refuses(err, "not on this machine")
	v.fence = nil
	resumed := v.run(b, bundle.Options{Follows: run.ID})
	if _, err := os.Stat(written); resumed.Error != nil || err != nil || v.spent != 1 {
		t.Fatalf("resumed: %v, %v, with %d runs spent", resumed.Error, err, v.spent)
	}
	if again := v.run(b, bundle.Options{Follows: run.ID}); again.ID != resumed.ID {
		t.Errorf("following a success gave run %q, not %s", again.ID, resumed.ID)
	}
}

func TestTurnsKeepTheDaemonsRules(t *testing.T) {
	at := func(text string) time.Time { moment, _ := time.Parse(time.RFC3339, text); return moment }
	v := newVoyage(t, at("2027-03-13T12:00:00Z"), map[string]string{"flows/job.lua": `workflow { schedule = "30 2 * * *", timezone = "America/Chicago" }`})
	table := v.pack().Timetable
	for name, c := range map[string]struct {
		pace       bundle.Pace
		now, slot  string
		noCatchUp  bool
		start      bool
		skippedFor string
	}{
		"a time that the clock skips": {now: "2027-03-13T13:00:00Z", slot: "2027-03-14T08:00:00Z"},
		"on time":                     {now: "2027-03-14T08:00:00Z", slot: "2027-03-14T08:00:00Z", start: true, noCatchUp: true},
		"one run for three slots":     {now: "2027-03-16T12:00:00Z", slot: "2027-03-16T07:30:00Z", start: true},
		"no catching up":              {now: "2027-03-16T12:00:00Z", slot: "2027-03-17T07:30:00Z", noCatchUp: true, skippedFor: "3 slots"},
		"within its own run":          {pace: bundle.Pace{Ran: 1}, now: "2027-03-14T08:00:01Z", slot: "2027-03-15T07:30:00Z", skippedFor: "still going"},
		"behind another entry's run":  {pace: bundle.Pace{Ran: 2}, now: "2027-03-14T08:00:01Z", slot: "2027-03-14T08:00:00Z", start: true},
		"behind a wait":               {pace: bundle.Pace{Ran: 2, Held: true}, now: "2027-03-14T08:00:01Z", slot: "2027-03-15T07:30:00Z", skippedFor: "for a person"},
	} {
		table.NoCatchUp = c.noCatchUp
		turn := table.Turn(c.pace, at(c.now))
		skipped := strings.Join(turn.Skipped, "\n")
		if !turn.Slot.Equal(at(c.slot)) || (turn.Start != nil) != c.start || !strings.Contains(skipped, c.skippedFor) || (skipped == "") != (c.skippedFor == "") {
			t.Errorf("%s: %+v", name, turn)
		}
		if again := table.Turn(turn.Pace, at(c.now)); again.Start != nil || again.Skipped != nil {
			t.Errorf("%s: the same slots were dealt with twice", name)
		}
	}
}

func TestAnotherRunOnAWorkerDoesNotWithdrawAQuestion(t *testing.T) {
	var down atomic.Bool
	told := make(chan string, 8)
	channel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); down.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			told <- string(body)
		}
	}))
	t.Cleanup(channel.Close)
	v, home := newVoyage(t, time.Now(), map[string]string{"flows/job.lua": `return 1`}), t.TempDir()
	v.must(os.WriteFile(filepath.Join(home, "config.toml"), []byte("notify.default = 'team'\nchannels.team = { type = 'webhook', url = '"+channel.URL+"' }"), 0o600))
	var err error
	v.worker, err = workflows.Open(workflows.Options{Home: home, Now: func() time.Time { return v.now }})
	v.must(err)
	b := v.pack().Bundle
	arrival, err := v.worker.Bundles().Unpack(b, []approvals.Key{b.Key})
	v.must(err)

	down.Store(true)
	if arrival.Alert(t.Context(), bundle.Options{Resume: "go on with the first"}, effect.Faultf(effect.KindWaiting, "its worker was lost")) == nil {
		t.Fatal("the channel took the alert")
	}
	v.run(b, bundle.Options{})
	down.Store(false)
	v.now = v.now.Add(time.Minute)
	v.must(v.worker.Bundles().FlushAlerts(t.Context()))
	if len(told) != 1 || !strings.Contains(<-told, "its worker was lost") {
		t.Error("the person was not told")
	}
}
