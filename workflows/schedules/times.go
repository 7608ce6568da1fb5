package schedules

import (
	"cmp"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/timetable"
)

// Times is a phrase or cron line as wfa understands it.
type Times struct {
	Meaning  string      `json:"meaning"`
	Next     []time.Time `json:"next"`
	Warnings []string    `json:"warnings,omitempty"`
}

// Times reads a schedule in an IANA zone, or for "" the machine's, and gives its first n slots after from.
func (sv *Service) Times(when, zone string, from time.Time, n int) (Times, error) {
	entry := &timetable.Entry{Kind: timetable.KindTime}
	if err := entry.Retime(when, cmp.Or(zone, sv.parts.Zone()), from); err != nil {
		return Times{}, effect.AsFault(err, effect.KindUsage)
	}
	return timesOf(entry, from, n), nil
}

func timesOf(entry *timetable.Entry, from time.Time, n int) Times {
	times := Times{Meaning: entry.Describe(""), Next: entry.Upcoming(from, n)}
	if t, err := entry.Timing(); err == nil {
		times.Warnings = t.Warnings()
	}
	return times
}
