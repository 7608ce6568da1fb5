// Package alert tells people what became of unattended runs: one alert for a
// trouble, spaced reminders, and one note when it is over. Each question and each
// failed event is told too. Messages wait in an outbox
// until a channel has taken them, and escalate until someone acknowledges.
//
// Of wfa it imports the runner, schedule, notify, luart, guard and stores.
package alert

import (
	"cmp"
	"context"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/modules/notify"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// SourceApproval is the source of troubles that keep every run of a workflow from starting.
const SourceApproval = "approval"

// entrySource starts the source of a schedule's or trigger's runs.
const entrySource = "#"

// Office sends the alerts of one store.
type Office struct {
	Store    *stores.Store
	Guard    *guard.Guard
	Board    *schedule.Board
	Channels notify.Settings
	// Threshold is how many failures in a row raise an alert.
	Threshold int
	// Remind is the time to the first reminder. Each further one waits four times as long, up to a day.
	Remind time.Duration
	Now    func() time.Time
	// Dashboard is the base address that alerts link to, or "".
	Dashboard string
	// Wake is called when a message is left for later.
	Wake func() error
	// Healthy reports whether every schedule and trigger can run. Only the heartbeat needs it.
	Healthy func(context.Context) bool
}

// Subject is a workflow, and the source of its runs that has news, such as one schedule.
type Subject struct {
	Workflow, Path, Source string
	Routes                 runner.Routes
	// Once is set if the source has no further run, so that its failure cannot repeat.
	Once bool
	// Queued is set if the event of the run has not been used up.
	Queued bool
	// Show and Resume are the commands for a run that is not this machine's own.
	Show, Resume string
}

// post changes a workflow's desk, and sends what is then due.
func (o *Office) post(ctx context.Context, s Subject, change func(*desk)) error {
	if _, err := o.edit(s.Path, func(d *desk) { d.Workflow = s.Workflow; change(d) }); err != nil {
		return err
	}
	next, err := o.deliver(ctx, s.Path)
	if !next.IsZero() {
		err = cmp.Or(err, o.Wake())
	}
	return err
}

func (s Subject) chain() runner.Chain {
	if len(s.Routes.Failure) > 0 {
		return s.Routes.Failure
	}
	return runner.Chain{{To: notify.DefaultName}}
}

const timeLayout = "2 January, 15:04 MST"
