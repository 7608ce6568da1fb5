package timetable

import (
	"context"
	"time"

	"github.com/gofrs/flock"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Retry returns a job that runs a failed event again, with its file as that is now. [Job.Await] must come before its start.
func (ts *Store) Retry(t *Timetable, f *Failed) (*Job, error) {
	const dismiss = "give it up with: wfa pending --dismiss %s"
	e, key := f.entryIn(t), f.Runs[0]
	if e == nil {
		return nil, effect.Faultf(effect.KindUsage, "%s no longer has the trigger that took %s", t.Workflow, f.Name()).Hintf(dismiss, f.Run())
	}
	j := &Job{store: ts, Timetable: t, Entry: e, Inputs: e.Given(), Cause: e.Kind, retries: key, lock: flock.New(ts.file(t.Path, runningLock))}
	if f.File == "" {
		j.event = &event{path: ts.file(t.Path, failedFolder, key+bodySuffix)}
	} else if j.event = fileEvent(f.File); j.event == nil {
		return nil, effect.Faultf(effect.KindUsage, "%s is gone", f.Name()).Hintf("put it back, or "+dismiss, f.Run())
	}
	c, err := ts.cursor(t.Path)
	if err == nil {
		err = j.behindParked(c)
	}
	if err != nil {
		return nil, err
	}
	return j, j.event.give(j.Inputs)
}

// behindParked is the error for a retry that a parked run holds, as it holds every other event.
func (j *Job) behindParked(c *cursor) error {
	if r := j.store.parked(j.Timetable, c); r != nil {
		return effect.Faultf(effect.KindWaiting, "run %s waits for a person, and holds the other events of %s", r.Run, r.Workflow).Hintf("%s", r.Hint)
	}
	return nil
}

// Await waits until no other job of a retry's workflow runs. The notices is of one that died.
func (j *Job) Await(ctx context.Context) (notices []Notice, err error) {
	ts, t := j.store, j.Timetable
	if _, err := j.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	err = ts.withCursor(t.Path, func(c *cursor) (bool, error) {
		s := pass{Store: ts, t: t, c: c, now: ts.Now()}
		if c.Running == nil {
			return false, j.behindParked(c)
		}
		s.recordDeath()
		notices = s.notices
		return true, s.err
	})
	return notices, err
}
