package launch

import (
	"cmp"
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/alert"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/history"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// reportManual tells of a run that no schedule started. A person at a terminal has seen a failure already.
func reportManual(ctx context.Context, c *core.Core, target runner.Target, run *runner.Log, headless bool) error {
	if len(c.Config.Channels) == 0 || run.Mode == guard.ModeDry || run.Mode == guard.ModeDev ||
		run.Status == stores.StatusCancelled || run.Error != nil && !headless {
		return nil
	}
	subject := alert.Subject{Workflow: run.Workflow, Path: target.Path, Source: "manual"}
	if run.Routes != nil {
		subject.Routes = *run.Routes
		return c.Office.Report(ctx, subject, run)
	}
	// It was not admitted, so only what was approved before counts.
	approval, err := c.Guard.Approval(target.Path)
	if approval == nil || approval.Revoked {
		return err
	}
	t, err := c.Board.Load(target.Path)
	if err != nil {
		return err
	}
	subject.Routes = t.Routes
	return c.Office.Report(ctx, subject, run)
}

// reportResumed tells the schedule that started a history, if one did, and the channels how it went on.
func reportResumed(ctx context.Context, c *core.Core, h *guard.History, run *runner.Log, headless bool) error {
	t, err := c.Board.Load(h.First.Path)
	if err != nil {
		return err
	}
	entry, err := c.Board.Resumed(t, h.Has, run)
	if h.Last.Status == stores.StatusWaiting && len(c.Config.Channels) > 0 {
		err = cmp.Or(err, c.Store.Update(func(tx *stores.Tx) error { return alert.Settled(tx, t.Path) }), c.Office.Answered(t.Path))
	}
	if entry == nil {
		return cmp.Or(err, reportManual(ctx, c, runner.Target{Path: h.First.Path}, run, headless))
	} else if run.Error != nil && !headless {
		return err
	}
	return cmp.Or(err, c.Office.Report(ctx, alert.SubjectOf(t, entry), run))
}

// ReportKilled tells of a run whose process was killed at its limit, and so could not. Job is set if a scheduler had started that process.
func ReportKilled(ctx context.Context, c *core.Core, id string, job bool) error {
	run, _, err := history.Log(c, id)
	switch {
	case err != nil:
		return err
	case run.Follows != "":
		h, err := c.Guard.Claim(id)
		if err != nil {
			return err
		}
		defer h.Release()
		return reportResumed(ctx, c, h, run, true)
	case job || run.Mode == schedule.KindFile || run.Mode == schedule.KindWebhook: // its timetable notices, and tells
		return nil
	}
	return reportManual(ctx, c, runner.Target{Path: run.Path}, run, true)
}
