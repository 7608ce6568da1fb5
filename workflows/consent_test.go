package workflows_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/schedules"
)

func TestABudgetBindsAProgramThatHasAnApprover(t *testing.T) {
	p := newPost(t, "2027-03-01T12:00:00Z", "")
	p.check(p.tryApprove(`return 1`, runner.Terms{MaxRuns: new(3)}))
	var ran, asked atomic.Int64
	refuser := guard.ApproverFunc(func(_ context.Context, q guard.Question) (guard.Answer, error) {
		if q.Review.State == approvals.StateSpent {
			asked.Add(1)
		}
		return guard.No, nil
	})
	var runs sync.WaitGroup
	for range 16 {
		runs.Go(func() {
			if _, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{Approver: refuser}); err == nil {
				ran.Add(1)
			}
		})
	}
	if runs.Wait(); ran.Load() != 3 || asked.Load() != 13 {
		t.Errorf("a budget of 3 gave %d runs and %d questions", ran.Load(), asked.Load())
	}
}

func TestAYesCoversOnlyThePausesThatWereShown(t *testing.T) {
	p := newPost(t, "2027-03-01T12:00:00Z", "")
	p.check(p.tryApprove(`workflow { schedule = "hourly" }`, runner.Terms{}))
	pause := func(name string) { _, err := p.Schedules().Pause(name); p.check(err) }
	refused := func(err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "changed while the question was open") {
			t.Fatalf("got %v", err)
		}
	}
	_, err := p.Schedules().Add("job", schedules.Options{When: "daily at noon", Agree: func(schedules.Proposal) error { pause("job"); return nil }})
	refused(err)
	p.wantState(schedules.Paused)

	_, err = p.Schedules().Add("job", schedules.Options{When: "daily at noon", KeepHeader: true, Agree: func(schedules.Proposal) error { return nil }})
	p.check(err)
	_, err = p.Schedules().ForAgent("main", guard.ApproverFunc(func(context.Context, guard.Question) (guard.Answer, error) {
		pause("job#2")
		return guard.Yes, nil
	})).Resume(t.Context(), "job")
	refused(err)
	list, err := p.Schedules().List("job")
	if p.check(err); list[0].State != schedules.Paused || list[1].State != schedules.Paused {
		t.Errorf("the schedules are %s and %s", list[0].State, list[1].State)
	}
}

func TestAnAgentLiftsOnlyItsOwnPause(t *testing.T) {
	p := newPost(t, "2027-03-01T12:00:00Z", "")
	p.check(p.tryApprove(`workflow { schedule = "hourly" }`, runner.Terms{}))
	_, err := p.Schedules().ForAgent("ops", nil).Pause(t.Context(), "job")
	p.check(err)
	if _, err := p.Schedules().ForAgent("main", nil).Resume(t.Context(), "job"); err == nil || !strings.Contains(err.Error(), "paused by agent ops") {
		t.Errorf("got %v", err)
	}
	_, err = p.Schedules().ForAgent("ops", nil).Resume(t.Context(), "job")
	p.check(err)
	p.wantState(schedules.Active)

	p.check(p.tryApprove(`workflow { schedule = "in 5 days" }`, runner.Terms{}))
	if _, err := p.Schedules().ForAgent("ops", nil).Pause(t.Context(), "job"); err == nil || !strings.Contains(err.Error(), "a person must agree to pause") {
		t.Errorf("pausing the only run: %v", err)
	}
	p.wantState(schedules.Active)
}
