package runs

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/workflows/internal/alert"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/runlog"
	"github.com/workflow-automator/wfa/workflows/internal/timetable"
)

// Announce logs the notices of a timetable, and sends their alerts.
func Announce(ctx context.Context, parts *engine.Parts, t *timetable.Timetable, notices []timetable.Notice, log func(string)) {
	for _, item := range notices {
		subject := alert.SubjectOf(t, item.Entry)
		var line string
		var err error
		switch heard := len(parts.Config.Channels) > 0; {
		case item.Died != nil:
			line = t.Name(item.Entry) + ": " + item.Died.Error.Message + ", run " + item.Died.ID
			err = parts.Alerts.Report(ctx, subject, item.Died)
		case item.Waits != nil:
			line = t.Name(item.Entry) + ": run " + item.Parked + " still waits for a person"
			err = parts.Alerts.Report(ctx, subject, &runlog.Log{ID: item.Parked, Workflow: t.Workflow, Status: guard.StatusOf(item.Waits), Error: item.Waits})
		case item.Broken != nil:
			title := t.Workflow + " could not be started"
			if line, subject.Source = title+": "+item.Broken.Error(), alert.SourceApproval; heard {
				err = parts.Alerts.Raise(ctx, subject, alert.Problem{Kind: "not started", Title: title, Text: item.Broken.Error() + "\nFind the cause with: wfa doctor"})
			}
		default:
			if line = t.Workflow + " " + item.Missed; heard {
				err = parts.Alerts.Missed(ctx, subject, line+"\nSee its schedule with: wfa schedule list")
			}
		}
		log(line)
		LogError(log, err)
	}
}

// LogError logs an error, unless it is nil.
func LogError(log func(string), err error) {
	if err != nil {
		log("error: " + err.Error())
	}
}
