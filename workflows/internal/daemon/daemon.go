// Package daemon gives the loop of package schedule its work: the jobs, the news of them, and the chores between.
// It also runs the job of a failed event again, for a person.
//
// Of wfa it imports core, launch, learn, shops, schedule, alert, guard and stores.
package daemon

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

// Options are documented as workflows.DaemonOptions.
type Options struct {
	Job     func(path string, upTo time.Time) error
	Log     func(line string)
	MaxJobs int
	Listen  string
}

// Run runs schedules and triggers, and sends what alerts are due, until ctx
// ends. It then lets the jobs under way finish.
func Run(ctx context.Context, c *core.Core, o Options) error {
	leave, err := c.Board.Appear(os.Getpid(), c.Settings.Environ)
	if err != nil {
		return err
	}
	defer leave()
	d := newDaemon(ctx, c, o, os.Getpid())
	defer Backstop(ctx, c, d.Log)()
	if c.Config.Workshop.Mode != workshop.ModeOff {
		r := &reviewer{core: c, log: d.Log}
		d.Job, d.Chores = r.around(d.Job), r.after(d.Chores)
		defer r.work.Wait()
	}
	return d.Run(ctx)
}

// Tick runs what is due now, and returns when that is done.
func Tick(ctx context.Context, c *core.Core, o Options) error {
	d := newDaemon(ctx, c, o, 0)
	defer Backstop(ctx, c, d.Log)()
	return d.Tick(ctx)
}

func newDaemon(ctx context.Context, c *core.Core, o Options, pid int) *schedule.Daemon {
	ctx = context.WithoutCancel(ctx) // for jobs, which are left to finish
	if o.Log == nil {
		o.Log = func(string) {}
	}
	if o.Job == nil {
		o.Job = func(path string, upTo time.Time) error { return RunDue(ctx, c, path, upTo, o.Log) }
	}
	d := &schedule.Daemon{
		Board: c.Board, Log: o.Log, PID: pid,
		MaxJobs: cmp.Or(o.MaxJobs, c.Config.Daemon.MaxJobs), Listen: cmp.Or(o.Listen, c.Config.Daemon.Listen), MaxBody: c.Config.Daemon.MaxBody.Bytes,
		Tell: func(t *schedule.Timetable, news []schedule.News) { tell(ctx, c, t, news, o.Log) },
	}
	health := &health{core: c, daemon: d}
	own, office := *c, *c.Office
	own.Office, office.Healthy = &office, health.good
	d.Job, d.Chores = health.around(o.Job), (&chores{core: &own, pid: pid, log: o.Log}).do
	return d
}
