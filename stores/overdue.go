package stores

import (
	"cmp"
	"os"
	"time"
)

// EndFor writes the last record of a run whose own process cannot. That process must be stopped, and be killed
// next: while it lives, nothing folds its journal. EndFor reports false if the run has ended already.
func (s *Store) EndFor(id string, last Record) (ended bool, err error) {
	// Only a run itself opens its journal for both reading and writing.
	reading, err := os.Open(s.path(journalsDir, id))
	if err != nil {
		return false, fault(unlessMissing(err))
	}
	defer reading.Close()
	info, err := reading.Stat()
	if err != nil {
		return false, fault(err)
	}
	j := &Journal{store: s, id: id}
	var started time.Time
	j.size, err = eachFrame(reading, 0, info.Size(), func(body string, _ int64) error {
		var r Record
		d := decoder{rest: body}
		switch d.record(&r); r.Kind {
		case KindRunStart:
			j.workflow, j.path, started = r.Workflow, r.Path, r.Time
		case KindRunEnd:
			return errEnough
		}
		return d.err
	})
	if err != nil {
		return false, fault(unlessEnough(err))
	}
	if j.file, err = os.OpenFile(reading.Name(), os.O_WRONLY, 0); err != nil {
		return false, fault(err)
	}
	last.Kind, last.Duration = KindRunEnd, last.Time.Sub(started)
	err = cmp.Or(j.Append(last), fault(j.file.Close()))
	return err == nil, err
}
