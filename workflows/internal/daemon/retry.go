package daemon

import (
	"cmp"
	"context"
	"errors"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/alert"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/launch"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
)

// Retry runs the event that a run failed to handle again, from the top, as a job that waits its turn among the daemon's.
// With latest set, it refuses an event that has been tried again since that run.
func Retry(ctx context.Context, c *core.Core, id string, latest bool, options guard.Options) (*runner.Log, error) {
	if err := c.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	f, h, release, err := launch.ClaimEvent(c, id, latest)
	if err != nil {
		return nil, err
	}
	defer release()
	switch {
	case f == nil:
		return nil, effect.Faultf(effect.KindUsage, "run %s has left no event to run again", h.Last.ID).Hintf("see what waits with: wfa pending")
	case !f.Dismissed.IsZero():
		return nil, launch.WasDismissed(f.Request())
	case h != nil && h.Last.Status == stores.StatusSuccess:
		return nil, cmp.Or[error](c.Board.Forget(f), effect.Faultf(effect.KindUsage, "run %s has handled %s", h.Last.ID, f.Name()))
	}
	t, err := c.Board.Load(f.Path)
	if err != nil {
		return nil, err
	}
	job, err := c.Board.Retry(t, f)
	if err == nil && h != nil {
		err = c.Guard.AskAnew(ctx, h, options, f.Command())
	}
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watched, started := options, false
	watched.Cause, watched.Observe = job.Cause, func(event guard.Event) {
		if options.Observe != nil {
			options.Observe(event)
		}
		if event.Kind != guard.EventRunStarted {
			return
		}
		// Its turn is taken only now, since a person may be slow to review the script.
		news, err := job.Await(ctx)
		if tell(ctx, c, t, news, func(line string) { launch.Warn(options, errors.New(line)) }); err == nil {
			err = job.Start(event.Key)
		}
		if started = err == nil; !started {
			cancel(err)
		}
	}
	run := launch.Execute(running, c.After(job.Entry.Site), runner.Target{File: c.Short(t.Path), Path: t.Path}, job.Inputs, watched)
	if !started {
		job.Leave()
		if run.Review != nil {
			run.Error.Hint += "\nthen run it again with: " + f.Command()
		}
		return launch.OutcomeOf(run)
	}
	_, err = job.Finish(run)
	if run.Error == nil || options.Approver == nil { // a person at a terminal has seen a failure
		err = cmp.Or(err, c.Office.Report(ctx, alert.SubjectOf(t, job.Entry), run))
	}
	launch.Warn(options, err)
	return launch.OutcomeOf(run)
}
