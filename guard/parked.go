package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// Wait says what a Request waits for.
type Wait string

// The kinds of wait.
const (
	WaitApproval    Wait = "approval"    // the workflow may not start or go on as it is
	WaitSupervision Wait = "supervision" // a due run must be watched
	WaitGrant       Wait = "grant"       // a run needs a grant, a login or a typed CONFIRM
	WaitResume      Wait = "resume"      // a run has got what it needed
	WaitConfirm     Wait = "confirm"     // a script has asked a question
	WaitQuestion    Wait = "question"    // a resumed run no longer matches its journal, or needs what is gone
	WaitRetry       Wait = "retry"       // an event's run has failed; the scheduler keeps these
)

// parkedSuffix follows a workflow's path in the key of the list of its parked runs.
const parkedSuffix = "\x00parked"

// expired reports whether a request that was last made at a time no longer counts.
func (g *Guard) expired(made time.Time) bool {
	return g.settings.RequestTTL > 0 && g.settings.Now().Sub(made) >= g.settings.RequestTTL
}

// standing drops the requests that have expired.
func (g *Guard) standing(requests []*Request) []*Request {
	now := g.settings.Now()
	return slices.DeleteFunc(requests, func(r *Request) bool { return r == nil || !r.Expires.IsZero() && !now.Before(r.Expires) })
}

// parkedIn reads the parked runs of a workflow, and returns them with its own request.
func (g *Guard) parkedIn(get func(stores.Table, string) ([]byte, error), path string) (parked []*Request, own *Request, err error) {
	list, err := decode[[]*Request](get(stores.TablePending, path+parkedSuffix))
	if list == nil {
		return nil, nil, err
	}
	own, err = decode[Request](get(stores.TablePending, path))
	parked = g.standing(*list)
	for _, r := range parked {
		if (r.Waits == WaitGrant || r.Waits == WaitApproval) && own == nil {
			r.Waits, r.Reason, r.Hint = WaitResume, "it has got what it waited for", "go on with: wfa resume "+r.Run
		}
	}
	return parked, own, err
}

// Parked lists the runs of the workflow at a canonical path that wait for a person, oldest first.
func (g *Guard) Parked(path string) ([]*Request, error) {
	parked, _, err := g.parkedIn(g.store.Get, path)
	return parked, err
}

// Pending lists all that waits for a person, oldest first.
func (g *Guard) Pending() ([]*Request, error) {
	all := []*Request{}
	err := g.store.View(func(tx *stores.Tx) error {
		requests, err := decodeAll[Request](scan(tx, stores.TablePending))
		for _, path := range pathsWith(tx, parkedSuffix) {
			parked, _, failure := g.parkedIn(tx.Get, path)
			all, err = append(all, parked...), cmp.Or(err, failure)
		}
		for _, r := range g.standing(requests) {
			if !slices.ContainsFunc(all, r.sameStop) {
				all = append(all, r)
			}
		}
		return err
	})
	slices.SortStableFunc(all, func(a, b *Request) int { return a.Since.Compare(b.Since) })
	return all, err
}

func (r *Request) sameStop(other *Request) bool {
	ofWorkflow := r.Waits == other.Waits && (r.Waits == WaitSupervision || r.Waits == WaitApproval)
	return r.Path == other.Path && (ofWorkflow || r.Place == other.Place && r.Reason == other.Reason)
}

// repark takes from a workflow's parked runs those that drop picks, and adds one unless it is nil.
func (g *Guard) repark(path string, drop func(*Request) bool, add *Request) error {
	if add == nil {
		if parked, err := g.Parked(path); !slices.ContainsFunc(parked, drop) {
			return err
		}
	}
	return g.store.Update(func(tx *stores.Tx) error {
		parked, own, err := g.parkedIn(tx.Get, path)
		var kept []*Request
		for _, r := range parked {
			switch {
			case add != nil && add.Waits != WaitConfirm && add.Waits != WaitQuestion && add.sameStop(r): // one request, however often it recurs
				add.Since, add.Count = r.Since, r.Count+1
			case !drop(r):
				kept = append(kept, r)
			case own != nil && own.sameStop(r):
				err = cmp.Or(err, tx.Delete(stores.TablePending, path))
			}
		}
		if add != nil {
			kept = append(kept, add)
		}
		if kept == nil {
			return cmp.Or(err, tx.Delete(stores.TablePending, path+parkedSuffix))
		}
		return cmp.Or(err, put(tx, stores.TablePending, path+parkedSuffix, kept))
	})
}

// Dismiss stops a parked run from waiting, and audits why. It can still be resumed.
func (g *Guard) Dismiss(r *Request, why string) error {
	return cmp.Or(g.audit(&Approval{Workflow: r.Workflow, Path: r.Path}, "dismiss", "run "+r.Run+" waits no longer: "+why, nil),
		g.repark(r.Path, func(other *Request) bool { return other.Origin == r.Origin }, nil))
}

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
func (g *Gate) waitFor(waits Wait) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waitsFor = cmp.Or(g.waitsFor, waits)
}

// settleParking ends the wait of the history that the gate's run follows, and of runs that
// it takes the place of. If the run itself stopped for a person, it is parked.
func (g *Gate) settleParking(failure error) error {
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
