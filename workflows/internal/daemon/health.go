package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// health finds out, for the heartbeat, whether every schedule and trigger can run.
type health struct {
	core   *core.Core
	daemon *schedule.Daemon
	// broken has, by path, the error of each job whose process failed when it was last started.
	broken sync.Map
	// told is the reason that was logged last.
	told string
}

// around returns job, with its failures noted.
func (h *health) around(job func(string, time.Time) error) func(string, time.Time) error {
	return func(path string, upTo time.Time) error {
		err := job(path, upTo)
		if err == nil {
			h.broken.Delete(path)
		} else {
			h.broken.Store(path, err)
		}
		return err
	}
}

// good reports whether all can run, and logs each change of that.
func (h *health) good(ctx context.Context) bool {
	reason := ""
	if err := h.check(ctx); err != nil {
		reason = "the heartbeat signals failure: " + err.Error()
	}
	if reason != h.told {
		if h.told = reason; reason == "" {
			h.daemon.Log("the heartbeat signals success again")
		} else {
			h.daemon.Log(reason)
		}
	}
	return reason == ""
}

func (h *health) check(ctx context.Context) error {
	all, err := h.core.Board.All()
	if err != nil {
		return err
	}
	for _, t := range all {
		if err := h.checkTimetable(ctx, t); err != nil {
			return fmt.Errorf("%s cannot run: %w", t.Workflow, err)
		}
	}
	return nil
}

func (h *health) checkTimetable(ctx context.Context, t *schedule.Timetable) error {
	c := h.core
	entries, err := c.Board.Expected(t)
	if err != nil || len(entries) == 0 {
		return err
	}
	outlook, err := c.Board.Outlook(t)
	if err != nil {
		return err
	}
	// A job that was killed in its run is no longer due, and the next may well succeed.
	if failure, ok := h.broken.Load(t.Path); ok && !outlook.Busy && !outlook.Due.IsZero() && !outlook.Due.After(c.Now()) {
		return failure.(error)
	}
	if core.IsBuiltin(t.Path) {
		return nil
	}
	for _, e := range entries {
		if err := h.checkEntry(ctx, t, e, outlook.Last[e.ID]); err != nil {
			return err
		}
	}
	return c.Board.Holdup(t)
}

func (h *health) checkEntry(ctx context.Context, t *schedule.Timetable, e *schedule.Entry, last schedule.Result) error {
	c := h.core.At(e.Site)
	plan, err := c.Plan(runner.Target{File: t.Path, Path: t.Path}, e.Given())
	if err != nil {
		return err
	}
	// Looking for secrets may start programs, so that waits for a sign that one is missing.
	approval, err := c.Guard.Ready(ctx, plan.Plan, last.Status == stores.StatusFailed)
	switch {
	case err != nil:
		return err
	case e.Kind == schedule.KindWebhook:
		return h.daemon.CheckWebhook(ctx, e)
	case e.Kind == schedule.KindFile:
		return nil
	case last.Status == stores.StatusRefused && last.At.After(approval.At):
		return errors.New("run " + last.Run + " was refused")
	}
	return plan.Lacking()
}
