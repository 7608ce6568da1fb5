package timetable

import (
	"errors"
	"slices"

	"github.com/workflow-automator/wfa/guard/approvals"
)

// Expected returns the entries that should still start runs: not paused, not cancelled, and not past their last slot.
func (ts *Store) Expected(t *Timetable) ([]*Entry, error) {
	entries := slices.DeleteFunc(slices.Clone(t.Entries), func(e *Entry) bool { return !e.Live() })
	if len(entries) == 0 {
		return nil, nil
	}
	c, err := ts.cursor(t.Path)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e *Entry) bool {
		if e.Kind != KindTime {
			return false
		}
		if _, failure := e.Timing(); failure != nil {
			err = failure
		}
		return len(e.Upcoming(c.after(e), 1)) == 0
	}), err
}

// Holdup says which parked run keeps the timetable from running, or returns nil. A script's own
// question is part of its work, so it counts only once a slot or an event has had to wait for it.
func (ts *Store) Holdup(t *Timetable) error {
	c, err := ts.cursor(t.Path)
	if err != nil {
		return err
	}
	r, now := ts.parked(t, c), ts.Now()
	if r == nil || r.Waits == approvals.WaitResume {
		return nil
	}
	behind := slices.ContainsFunc(t.Entries, func(e *Entry) bool {
		slots := e.Upcoming(r.Since, 1)
		return e.Live() && len(slots) > 0 && !slots[0].After(now) || ts.nextEvent(t, c, e, now) != nil
	})
	if r.Waits == approvals.WaitConfirm && !behind {
		return nil
	}
	return errors.New("run " + r.Run + " waits for a person: " + r.Reason)
}
