package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

const (
	// cancelFile appears among a run's files when a person wants it to stop.
	cancelFile  = "cancel"
	cancelEvery = 250 * time.Millisecond
)

// Cancel asks a live run, in whichever process, to stop as it would at Ctrl-C. It does not wait for that.
func (g *Guard) Cancel(id string) error {
	if err := g.OutsideRun(); err != nil {
		return err
	}
	run, _, err := g.store.Run(id)
	if err != nil {
		return err
	}
	if run.Status != stores.StatusRunning {
		return effect.Faultf(effect.KindUsage, "run %s has ended already", run.ID)
	}
	file := g.store.RunFile(run.ID, cancelFile)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
		return g.settings.Wording.Word(effect.StorageFault(err))
	}
	return g.AuditDecision(&approvals.Approval{Workflow: run.Workflow, Path: run.Path}, "cancel", "cancelled run "+run.ID, nil)
}

// cancellable returns a context that [Guard.Cancel] ends. It looks for a file,
// since a signal would stop every run of a program that embeds the engine.
func (run *Run) cancellable(ctx context.Context) (_ context.Context, done func()) {
	if run.journal == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	file := run.guard.store.RunFile(run.id(), cancelFile)
	timer := time.AfterFunc(cancelEvery, func() {
		for ; ctx.Err() == nil; time.Sleep(cancelEvery) {
			if _, err := os.Stat(file); err == nil {
				cancel(effect.Faultf(effect.KindCancelled, "a person cancelled the run"))
			}
		}
	})
	return ctx, func() { timer.Stop(); cancel(nil) }
}
