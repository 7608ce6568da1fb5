package guard

import (
	"cmp"
	"fmt"

	"github.com/workflow-automator/wfa/guard/effect"
)

// park ends a headless run at a question, which is answered by resuming it.
func (c *call) park(stop *effect.Fault, waits Wait) error {
	g := c.gate
	if g.mode == ModeRepl {
		stop.Hint = "type it at a terminal"
	}
	g.waitFor(waits)
	fault := effect.AsFault(c.refuse(stop, string(waits)), effect.KindStorage)
	if waits == WaitConfirm {
		fault.Details = nil // the message has the question
	}
	return g.stop(fault)
}

// waitFor notes what the run will be parked for, unless another task has stopped first.
func (g *Run) waitFor(waits Wait) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waitsFor = cmp.Or(g.waitsFor, waits)
}

// settleParking ends the wait of the history that the gate's run follows, and of runs that
// it takes the place of. If the run itself stopped for a person, it is parked.
func (g *Run) settleParking(failure error) error {
	if !resumable(g.mode) || g.journal == nil || g.options.Carried != nil {
		return nil
	}
	var add *Request
	var err error
	if g.options.Follows != nil {
		err = g.guard.forgetDismissal(g.plan.Path, g.origin())
	}
	if failure != nil && !g.undoing {
		if stop := g.maskFault(failure); stop.Kind == effect.KindWaiting {
			add = g.guard.newRequest(g.plan, stop, cmp.Or(g.waitsFor, WaitGrant))
			add.Run, add.Origin = g.id(), g.origin()
		}
	}
	return cmp.Or(err, g.guard.repark(g.plan.Path, func(r *Request) bool {
		return r.Origin == g.origin() || g.options.Follows == nil && failure == nil && r.Waits != WaitConfirm && r.Waits != WaitQuestion && r.Waits != WaitGrant
	}, add))
}

// parkUnwatched parks a run that could not start because its workflow is under supervision.
func (g *Guard) parkUnwatched(p *Plan, id string, stop *effect.Fault) error {
	stop.Hint = fmt.Sprintf("watch it at a terminal: wfa resume %s\nor end that with: wfa supervise %s off", id, quote(p.File))
	r := g.newRequest(p, stop, WaitSupervision)
	r.Run, r.Origin = id, id
	return g.repark(p.Path, func(*Request) bool { return false }, r)
}
