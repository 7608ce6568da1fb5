package runner

import (
	"cmp"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/replay"
)

// park ends a headless run at a question, which is answered by resuming it.
func (c *call) park(stop *effect.Fault, waits approvals.Wait) error {
	run := c.run
	if run.mode == replay.ModeRepl {
		stop.Hint = "type it at a terminal"
	}
	run.waitFor(waits)
	fault := effect.AsFault(c.Refuse(stop, string(waits)), effect.KindStorage)
	if waits == approvals.WaitConfirm {
		fault.Details = nil // the message has the question
	}
	return run.Stop(fault)
}

// waitFor notes what the run will be parked for, unless another task has stopped first.
func (run *Run) waitFor(waits approvals.Wait) {
	run.mu.Lock()
	defer run.mu.Unlock()
	run.waitsFor = cmp.Or(run.waitsFor, waits)
}

// settleParking ends the wait of the history that the run follows, and of runs that
// it takes the place of. If the run itself stopped for a person, it is parked.
func (run *Run) settleParking(failure error) error {
	if !replay.Resumable(run.mode) || run.journal == nil || run.options.Remote != nil {
		return nil
	}
	var add *approvals.Request
	var err error
	if run.options.Follows != nil {
		err = run.guard.ForgetDismissal(run.plan.Path, run.origin())
	}
	if failure != nil && !run.undoing {
		if stop := run.MaskFault(failure); stop.Kind == effect.KindWaiting {
			add = run.guard.NewRequest(run.plan, stop, cmp.Or(run.waitsFor, approvals.WaitGrant))
			add.Run, add.Origin = run.id(), run.origin()
		}
	}
	return cmp.Or(err, run.guard.Repark(run.plan.Path, func(r *approvals.Request) bool {
		return r.Origin == run.origin() || run.options.Follows == nil && failure == nil && r.Waits != approvals.WaitConfirm && r.Waits != approvals.WaitQuestion && r.Waits != approvals.WaitGrant
	}, add))
}

// parkUnwatched parks a run that could not start because its workflow is under supervision.
func (g *Guard) parkUnwatched(p *plans.Plan, id string, stop *effect.Fault) error {
	stop.Hint, stop.Remedies, stop.Worded = "", nil, 0
	r := g.NewRequest(p, g.advise(stop, effect.Remedy{Do: effect.DoWatchDue, File: p.File, Run: id}), approvals.WaitSupervision)
	r.Run, r.Origin = id, id
	return g.Repark(p.Path, func(*approvals.Request) bool { return false }, r)
}
