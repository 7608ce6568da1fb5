package launch

import (
	"cmp"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// ClaimEvent returns the unhandled event that a run tried, and the history of its last try, which nobody else can
// follow up until release. With no such event, the history is the run's own. It is nil if the event has outlasted it.
// With latest set, the run must be the last of both.
func ClaimEvent(c *core.Core, id string, latest bool) (f *schedule.Failed, h *guard.History, release func(), err error) {
	if f, err = c.Board.TriedBy(id); err != nil {
		return nil, nil, nil, err
	} else if f != nil && latest && f.Run() != id {
		return nil, nil, nil, effect.Faultf(effect.KindDeclined, "%s has been tried again since, in run %s", f.Name(), f.Run()).Hintf("look at that one")
	} else if f != nil {
		id = f.Run()
		if _, records, _ := c.Store.Run(id); len(records) == 0 {
			return f, nil, func() {}, nil
		}
	}
	if h, err = c.Guard.Claim(id); err != nil {
		return nil, nil, nil, err
	}
	// Whoever held the claim before may have tried the event.
	if f, err = c.Board.TriedBy(id); err == nil && f != nil && !h.Has(f.Run()) {
		err = effect.Faultf(effect.KindUsage, "%s has just been tried again, in run %s", f.Name(), f.Run())
	} else if err == nil && latest && f == nil {
		err = isLatest(h, id)
	}
	if err != nil {
		h.Release()
		return nil, nil, nil, err
	}
	return f, h, h.Release, nil
}

// Dismiss gives up the wait of a parked run, which frees its schedule, and the event that a run left unhandled.
// [Restore] takes that back. With latest set, it refuses a run that has been resumed or tried again since.
func Dismiss(c *core.Core, id string, latest bool) (*guard.Request, error) {
	return settle(c, id, latest, func(f *schedule.Failed, h *guard.History) (*guard.Request, error) {
		request, err := requestOf(h, c.Guard.Parked)
		if request == nil && f != nil && f.Dismissed.IsZero() {
			request = f.Request()
		}
		if err != nil {
			return nil, err
		} else if request == nil {
			gone, err := dismissalOf(c, f, h)
			if gone != nil {
				return nil, WasDismissed(gone)
			}
			return nil, cmp.Or[error](err, effect.Faultf(effect.KindUsage, "run %s does not wait", h.Last.ID).Hintf("see what does with: wfa pending"))
		}
		if err = c.Guard.SetAside(request); err == nil && f != nil {
			err = c.Board.Dismiss(f)
		}
		return request, cmp.Or(err, c.Office.Answered(request.Path))
	})
}

// Restore takes a dismissal back: the run or event waits as it did before, and nothing runs.
func Restore(c *core.Core, id string) (*guard.Request, error) {
	return settle(c, id, false, func(f *schedule.Failed, h *guard.History) (*guard.Request, error) {
		request, err := dismissalOf(c, f, h)
		if request == nil {
			return nil, cmp.Or[error](err, effect.Faultf(effect.KindUsage, "run %s has no dismissal to take back", id).Hintf("see what has with: wfa pending --dismissed"))
		}
		if err = c.Guard.Restore(request); err == nil && f != nil {
			err = c.Board.Restore(f)
		}
		request.Dismissed = time.Time{}
		return request, err
	})
}

// settle lets a person's decision work alone on a run and its event, and has the daemon look again.
func settle(c *core.Core, id string, latest bool, decide func(*schedule.Failed, *guard.History) (*guard.Request, error)) (*guard.Request, error) {
	if err := c.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	f, h, release, err := ClaimEvent(c, id, latest)
	if err != nil {
		return nil, err
	}
	defer release()
	request, err := decide(f, h)
	if err != nil {
		return nil, err
	}
	return request, c.Board.Stamp(schedule.StampTimetables)
}

// requestOf finds the request of a history, which may be nil, in a list of its workflow's.
func requestOf(h *guard.History, list func(path string) ([]*guard.Request, error)) (*guard.Request, error) {
	if h == nil {
		return nil, nil
	}
	all, err := list(h.First.Path)
	if at := slices.IndexFunc(all, func(r *guard.Request) bool { return r.Origin == h.First.ID }); at >= 0 {
		return all[at], err
	}
	return nil, err
}

// dismissalOf returns what a person gave up of a history or its event, or nil.
func dismissalOf(c *core.Core, f *schedule.Failed, h *guard.History) (*guard.Request, error) {
	request, err := requestOf(h, c.Guard.Dismissed)
	if request == nil && err == nil && f != nil && !f.Dismissed.IsZero() {
		request = f.Request()
	}
	return request, err
}

// WasDismissed is the error for an act on what a person has given up.
func WasDismissed(r *guard.Request) *effect.Fault {
	return effect.Faultf(effect.KindDeclined, "run %s of %s was dismissed on %s", r.Run, r.Workflow, r.Dismissed.Local().Format("2 January at 15:04")).
		Hintf("take that back with: wfa pending --restore %s", r.Run)
}
