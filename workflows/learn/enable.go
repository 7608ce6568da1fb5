package learn

import (
	"cmp"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/timetable"
	"github.com/workflow-automator/wfa/workflows/schedules"
)

// Enable schedules the daily review at 22:00 and the weekly one on Sunday
// at 20:00, in the machine's zone. With no workspace, each run takes the config's.
func (sv *Service) Enable(workspace string) ([]*schedules.Schedule, error) {
	there, err := sv.workspace(workspace)
	if err = cmp.Or(err, sv.parts.Guard.OutsideRun()); err != nil {
		return nil, err
	}
	var all []*schedules.Schedule
	for _, job := range [][2]string{{learnDaily, "daily at 22:00"}, {learnWeekly, "every Sunday at 20:00"}} {
		t, err := sv.parts.Timetables.Update(engine.BuiltinPrefix+job[0], func(t *timetable.Timetable) error {
			if t.Workflow = job[0]; t.Entries == nil {
				t.Add(&timetable.Entry{Kind: timetable.KindTime, Paused: true})
			}
			entry := t.Entries[0]
			same := entry.Live() && entry.Zone == sv.parts.Zone() // a slot that is due stays due
			entry.Paused, entry.Cancelled, entry.Inputs = false, false, nil
			if entry.Site = sv.parts.Site(); workspace != "" {
				entry.Inputs = map[string]string{workspaceInput: there.Dir}
			}
			if same {
				return nil
			}
			return entry.Retime(job[1], sv.parts.Zone(), sv.parts.Now())
		})
		if err != nil {
			return nil, err
		}
		if err := sv.parts.Timetables.Record(t, t.Entries[0], stores.StatusSuccess, "set the schedule "+t.Entries[0].DescribeRun(t.Workflow)); err != nil {
			return nil, err
		}
		s, err := schedules.New(sv.parts).List(t.Path)
		if err != nil {
			return nil, err
		}
		all = append(all, s...)
	}
	return all, nil
}

// Disable cancels the schedules of both reviews, and returns those that were not cancelled already. The lessons stay.
func (sv *Service) Disable() ([]*schedules.Schedule, error) {
	all := []*schedules.Schedule{}
	for _, path := range []string{engine.BuiltinPrefix + learnDaily, engine.BuiltinPrefix + learnWeekly} {
		t, err := sv.parts.Timetables.Load(path)
		if err == nil && t.Entries != nil && !t.Entries[0].Cancelled {
			var cancelled []*schedules.Schedule
			cancelled, err = schedules.New(sv.parts).Cancel(path)
			all = append(all, cancelled...)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
