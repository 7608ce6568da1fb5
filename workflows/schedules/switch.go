package schedules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// pick finds the entries of NAME, or the one of NAME#ID.
func (sv *Service) pick(name string) (*schedule.Timetable, []*schedule.Entry, error) {
	id := 0
	if at := strings.LastIndex(name, "#"); at > 0 {
		if n, err := strconv.Atoi(name[at+1:]); err == nil {
			name, id = name[:at], n
		}
	}
	target, err := sv.core.Locate(name)
	if err != nil {
		return nil, nil, err
	}
	t, err := sv.core.Board.Load(target.Path)
	if err != nil {
		return nil, nil, err
	}
	entries := slices.DeleteFunc(slices.Clone(t.Entries), func(entry *schedule.Entry) bool { return id != 0 && entry.ID != id })
	if len(entries) == 0 {
		return nil, nil, effect.Faultf(effect.KindUsage, "%s has no such schedule", name).Hintf("see them with: wfa schedule list")
	}
	return t, entries, nil
}

// Pause stops the schedules of NAME, or the one of NAME#ID, until a person resumes them. Events still queue.
func (sv *Service) Pause(name string) ([]*Schedule, error) {
	return sv.switchAll(name, "paused", func(_ *schedule.Timetable, entry *schedule.Entry) error {
		entry.Paused, entry.PausedBy = true, ""
		return nil
	})
}

// Cancel ends schedules. Approving the workflow again does not bring them back.
func (sv *Service) Cancel(name string) ([]*Schedule, error) {
	return sv.switchAll(name, "cancelled", cancel)
}

// Resume lets paused schedules go on from now, without the slots that passed meanwhile.
func (sv *Service) Resume(name string) ([]*Schedule, error) {
	if err := sv.core.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	return sv.switchAll(name, "resumed", sv.resume)
}

// flip changes an entry within the transaction that stores its timetable. An error leaves every entry as it was.
type flip func(*schedule.Timetable, *schedule.Entry) error

func cancel(_ *schedule.Timetable, entry *schedule.Entry) error {
	entry.Cancelled = true
	return nil
}

func (sv *Service) resume(_ *schedule.Timetable, entry *schedule.Entry) error {
	if entry.Paused && entry.Kind == schedule.KindTime {
		entry.Since = sv.core.Now()
	}
	entry.Paused, entry.PausedBy = false, ""
	return nil
}

func (sv *Service) switchAll(name, verb string, change flip) ([]*Schedule, error) {
	t, picked, err := sv.pick(name)
	if err != nil {
		return nil, err
	}
	var changed []*schedule.Entry
	t, err = sv.core.Board.Update(t.Path, func(latest *schedule.Timetable) error {
		for _, entry := range latest.Entries {
			if !entry.Cancelled && slices.ContainsFunc(picked, func(p *schedule.Entry) bool { return p.ID == entry.ID }) {
				if err := change(latest, entry); err != nil {
					return err
				}
				changed = append(changed, entry)
			}
		}
		return nil
	})
	if err == nil && changed == nil {
		err = effect.Faultf(effect.KindUsage, "%s is cancelled", name).Hintf("start one anew with: wfa schedule add %s 'WHEN'", t.Workflow)
	}
	var schedules []*Schedule
	for _, entry := range changed {
		if err != nil {
			break
		}
		var s *Schedule
		s, err = sv.recorded(t, entry, verb+" the schedule "+entry.Describe(t.Workflow))
		schedules = append(schedules, s)
	}
	return schedules, err
}
