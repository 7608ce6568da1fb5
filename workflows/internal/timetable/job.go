package timetable

import (
	"cmp"
	"time"

	"github.com/gofrs/flock"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/runlog"
)

// blockedRetry is how often events try a workflow that was not admitted. One that
// lacked something, such as a secret, is tried after firstRetry and then half as often each time.
const firstRetry, blockedRetry = time.Minute, time.Hour

// Job is a slot or event that this process has the right to run. Until Start,
// nothing is written: if the process dies, the job is simply still due.
type Job struct {
	Timetable *Timetable
	Entry     *Entry
	// Inputs are the entry's, with the event.
	Inputs map[string]any
	// Cause is "scheduled", "file" or "webhook".
	Cause string
	// Missed says which slots before this one passed unseen, if any did.
	Missed string
	// Parked is an earlier run that has got what it waited for, and must go on first.
	Parked *approvals.Request

	store *Store
	lock  *flock.Flock
	slot  time.Time
	event *event
	// retries is the first run of an event that has failed before.
	retries string
	started bool
}

// Slot is the time at which a job of KindTime was due.
func (j *Job) Slot() time.Time { return j.slot }

// Leave gives the job back untouched.
func (j *Job) Leave() { j.lock.Close() }

// Start uses up the job's slot or event for good. It must succeed before the run has any effect.
func (j *Job) Start(run string) error {
	ts, t := j.store, j.Timetable
	err := ts.withCursor(t.Path, func(c *cursor) (bool, error) {
		c.Running, c.Parked, c.Retry, c.Blocked = j.running(run), "", 0, time.Time{}
		return true, j.useSlot(c)
	})
	if j.started = err == nil; j.started && j.event != nil {
		err = ts.consume(t, j.event.id, run)
	}
	return err
}

func (j *Job) running(run string) *running {
	r := &running{Entry: j.Entry.ID, Run: run, Since: j.store.Now(), Retries: j.retries}
	if j.event != nil {
		r.Event, r.File = j.event.id, j.event.file()
	}
	return r
}

func (j *Job) useSlot(c *cursor) error {
	if j.event != nil {
		return nil
	}
	c.Slots[j.Entry.ID] = j.slot
	if j.Missed == "" {
		return nil
	}
	return j.store.Record(j.Timetable, j.Entry, stores.StatusSkipped, j.Missed)
}

// Finish records how the job's run ended, and lets the next job start. An event
// whose run was not admitted stays in the queue, unless the event itself is at fault.
func (j *Job) Finish(run *runlog.Log) (queued bool, err error) {
	defer j.lock.Close()
	ts, t := j.store, j.Timetable
	err = ts.withCursor(t.Path, func(c *cursor) (bool, error) {
		s := pass{Store: ts, t: t, c: c, now: ts.Now()}
		switch {
		case j.started:
			s.skipSlots()
			if s.err = cmp.Or(s.err, j.keepOwnChange(run)); j.event != nil {
				s.err = cmp.Or(s.err, ts.trackEvent(t, j.running(run.ID), run))
			}
		case j.event == nil:
			s.err = j.useSlot(c)
		case run.ID != "" && run.Error.Kind == effect.KindUsage && run.Error.Line == 0 && ts.approved(t): // of the inputs, and not of the source
			s.err = cmp.Or(ts.trackEvent(t, j.running(run.ID), run), ts.consume(t, j.event.id, run.ID))
		case run.ID == "": // the store is at fault, and the next try comes sooner
			queued = true
		default:
			queued, c.Blocked, c.BlockedUnder = true, s.now, ts.approvalID(t)
			if c.Retry = min(max(2*c.Retry, firstRetry), blockedRetry); run.Status == stores.StatusWaiting || c.BlockedUnder == "" {
				c.Retry = 0
			}
		}
		c.Running, c.Last[j.Entry.ID] = nil, resultOf(run, s.now)
		if j.started && run.Status == stores.StatusWaiting {
			c.Parked = run.ID
		}
		return true, s.err
	})
	return queued, err
}
