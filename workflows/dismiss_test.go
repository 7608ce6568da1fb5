package workflows_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/schedules"
)

func (p *post) wantDismissed(n int) {
	p.t.Helper()
	list, err := p.Status().Dismissed("")
	if p.check(err); len(list) != n {
		p.t.Fatalf("%d are dismissed, want %d", len(list), n)
	}
}

func (p *post) dismissAndCheck(id string) {
	p.t.Helper()
	_, err := p.Dismiss(id)
	p.check(err)
	p.wantDismissed(1)
}

func (p *post) restore(id string) {
	p.t.Helper()
	_, err := p.Restore(id)
	p.check(err)
	p.wantDismissed(0)
}

func TestADismissedRunNeedsMoreThanAYes(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(`workflow { schedule = "every hour" } confirm("Go?") fs.append("marks", "+")`)
	p.tick(time.Hour, 1)
	run, yes := &workflows.Run{ID: p.wantPending(approvals.WaitConfirm)[0].Run}, guard.Answers{Confirm: guard.Yes}
	p.dismissAndCheck(run.ID)
	p.wantPending()
	p.ends("was dismissed")(p.resume(run, yes))
	var told string
	wary := guard.ApproverFunc(func(_ context.Context, q guard.Question) (guard.Answer, error) {
		told += q.Reason
		return guard.No, nil
	})
	p.ends("was dismissed")(p.Resume(t.Context(), run.ID, workflows.ResumeOptions{Answers: yes, Approver: wary}))
	contains(t, told, "was dismissed")
	p.wantMarks("")

	p.restore(run.ID)
	p.wantPending(approvals.WaitConfirm)
	p.wantState(schedules.Waiting)
	if _, err := p.Restore(run.ID); err == nil {
		t.Error("it was restored twice")
	}
	p.dismissAndCheck(run.ID)
	p.ends("")(p.resume(run, guard.Answers{Confirm: guard.Yes, Stale: true}))
	p.wantMarks("+")
	p.wantDismissed(0)
}

func TestADismissedRequestComesBackWithItsGrants(t *testing.T) {
	p := newPost(t, morning, "")
	const script = `workflow { allowed_commands = { "false" } } shell.run{ fs.read("program") } fs.append("marks", "+")`
	p.write("program", "true")
	p.approve(script)
	run := p.ends("true")(p.start())
	p.dismissAndCheck(run.ID)
	p.wantPending()
	p.restore(run.ID)
	p.wantPending(approvals.WaitGrant)
	p.approve(script)
	p.ends("")(p.resume(run, guard.Answers{}))
	p.wantMarks("+")
}

func TestADismissedCallKeepsItsBodyForAMonth(t *testing.T) {
	p := newPost(t, morning, "")
	p.hooked("", `fs.read("go") fs.append("marks", inputs.body)`, "a", "b")
	p.tickJobs(1)
	p.tick(time.Second, 1)
	failed := p.wantPending(approvals.WaitRetry, approvals.WaitRetry)
	again := p.ends("cannot read")(p.retry(failed[0].Run))
	p.ends("tried again since")(p.Retry(t.Context(), failed[0].Run, workflows.RetryOptions{Latest: true}))
	if _, err := p.DismissShown(failed[0].Run); err == nil {
		t.Error("a try that was not shown was dismissed")
	}
	p.dismissAndCheck(again.ID)
	p.write("go", "")
	p.ends("was dismissed")(p.retry(again.ID))
	p.ends("was dismissed")(p.resume(again, guard.Answers{}))
	p.check(p.Purge("runs"))
	p.advance(29 * 24 * time.Hour)
	p.restore(again.ID)
	p.ends("")(p.retry(again.ID))
	p.wantMarks("a")

	p.dismissAndCheck(failed[1].Run)
	p.advance(30 * 24 * time.Hour)
	p.wantDismissed(0)
	if kept, _ := filepath.Glob(filepath.Join(p.home, "*", "*", "*", "failed", "*")); kept != nil {
		t.Errorf("still kept: %v", kept)
	}
}

func TestANoEndsARunWhateverBecameOfItsFile(t *testing.T) {
	const header = `workflow { on = { webhook = { token_secret = "hook" } } } `
	for name, change := range map[string]func(*post){
		"unchanged": func(*post) {},
		"changed":   func(p *post) { p.write("job.lua", header+`fs.append("marks", "new")`) },
		"approved":  func(p *post) { p.approve(header + `fs.write("marks", "a") fs.append("marks", "new")`) },
		"broken":    func(p *post) { p.write("job.lua", "if") },
		"gone":      func(p *post) { p.check(os.Remove(filepath.Join(p.dir, "job.lua"))) },
		"revoked":   func(p *post) { _, err := p.Revoke("job"); p.check(err) },
		"dismissed": func(p *post) { p.dismissAndCheck(p.wantPending(approvals.WaitConfirm)[0].Run) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			p.hooked("", `fs.write("marks", "a") step("Send", function() confirm("Go?") end) fs.append("marks", "b")`, "call")
			p.tick(time.Second, 1)
			asked := &workflows.Run{ID: p.wantPending(approvals.WaitConfirm)[0].Run}
			change(p)
			unasked := guard.ApproverFunc(func(_ context.Context, q guard.Question) (guard.Answer, error) {
				t.Errorf("it asked: %s", q.Prompt)
				return guard.Yes, nil
			})
			run := p.ends("the answer was no: Go?")(p.Resume(t.Context(), asked.ID, workflows.ResumeOptions{Answers: guard.Answers{Confirm: guard.No}, Approver: unasked}))
			if run.Status != stores.StatusCancelled || run.Follows != asked.ID {
				t.Errorf("the run is %s, and follows %q", run.Status, run.Follows)
			}
			p.wantPending()
			p.wantDismissed(0)
			for _, stale := range []*workflows.Run{asked, run} {
				p.ends("answered already")(p.resume(stale, guard.Answers{Confirm: guard.Yes}))
			}
			p.wantMarks("a")
			p.ends("")(p.Undo(t.Context(), run.ID, workflows.UndoOptions{}))
			p.wantMarks("")
		})
	}
}

func TestANoToAChangedScriptCanBeReconsidered(t *testing.T) {
	p := newPost(t, morning, "")
	const script = `fs.append("marks", "a") if not confirm("Go?", { check = false }) then fs.append("marks", "-") end fs.append("marks", "b")`
	p.approve(script)
	p.ends("")(p.resume(p.ends("Go?")(p.start()), guard.Answers{Confirm: guard.No}))
	p.wantMarks("a-b")
	p.advance(time.Second)
	asked := p.ends("Go?")(p.start())
	p.write("job.lua", "return 1")
	p.ends("the answer was no")(p.resume(asked, guard.Answers{Confirm: guard.No}))
	p.write("job.lua", script)
	p.ends("")(p.resume(asked, guard.Answers{Confirm: guard.Yes, Stale: true}))
	p.wantMarks("a-bab")
}

func TestTheTermsOfAWatchedRunOutlastItsFailure(t *testing.T) {
	b := newBench(t)
	b.plan(`fs.read("go")`)
	b.person = func(q guard.Question) guard.Answer {
		if q.Fault != nil {
			return guard.No
		}
		return guard.Yes
	}
	failed, _ := b.Run(t.Context(), "job.lua", workflows.RunOptions{Terms: &runner.Terms{TTL: 48 * time.Hour, MaxRuns: new(3)}})
	if err := os.WriteFile(filepath.Join(b.dir, "go"), nil, 0o600); err != nil || failed.Error == nil {
		t.Fatal(err, failed.Status)
	}
	run, err := b.Resume(t.Context(), failed.ID, workflows.ResumeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if a := run.Approval; a.Expires.Sub(a.At) != 48*time.Hour || a.MaxRuns != 3 {
		t.Errorf("it is approved for %v and %d runs", a.Expires.Sub(a.At), a.MaxRuns)
	}
}

func TestANoEndsARunThatStoppedAgainBeforeItsQuestion(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(`fs.append("marks", "a") confirm("Go?")`)
	asked := p.ends("Go?")(p.start())
	p.approve(`fs.append("marks", "b") confirm("Go?")`)
	p.ends("before")(p.resume(asked, guard.Answers{Confirm: guard.Yes}))
	p.write("job.lua", "return 1")
	p.ends("the answer was no: Go?")(p.resume(asked, guard.Answers{Confirm: guard.No}))
	p.wantPending()
	p.wantMarks("a")
}
