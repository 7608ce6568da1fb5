package daemon

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/workflows/internal/alert"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

func tell(ctx context.Context, c *core.Core, t *schedule.Timetable, news []schedule.News, log func(string)) {
	for _, item := range news {
		subject := alert.SubjectOf(t, item.Entry)
		var line string
		var err error
		switch heard := len(c.Config.Channels) > 0; {
		case item.Died != nil:
			line = t.Name(item.Entry) + ": " + item.Died.Error.Message + ", run " + item.Died.ID
			err = c.Office.Report(ctx, subject, item.Died)
		case item.Waits != nil:
			line = t.Name(item.Entry) + ": run " + item.Parked + " still waits for a person"
			err = c.Office.Report(ctx, subject, &runner.Log{ID: item.Parked, Workflow: t.Workflow, Status: guard.StatusOf(item.Waits), Error: item.Waits})
		case item.Broken != nil:
			title := t.Workflow + " could not be started"
			if line, subject.Source = title+": "+item.Broken.Error(), alert.SourceApproval; heard {
				err = c.Office.Raise(ctx, subject, alert.Trouble{Kind: "not started", Title: title, Text: item.Broken.Error() + "\nFind the cause with: wfa doctor"})
			}
		default:
			if line = t.Workflow + " " + item.Missed; heard {
				err = c.Office.Missed(ctx, subject, line+"\nSee its schedule with: wfa schedule list")
			}
		}
		log(line)
		logError(log, err)
	}
}
