package workflows

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// Data measures each category of what wfa keeps.
func (e *Engine) Data() ([]stores.Category, error) { return e.core.Store.Usage() }

// Purge removes a category of [Engine.Data], or "all", for good. An approval is first withdrawn from
// the clusters that have it, and nothing is removed while one of those cannot be reached.
func (e *Engine) Purge(category string) error {
	if err := e.core.Guard.OutsideRun(); err != nil {
		return err
	}
	if category == "approvals" || category == "all" {
		// Approvals that cannot be read tell of no cluster, and purging is the way to be rid of them.
		approvals, _, _ := e.core.Guard.Ledger()
		var unreached error
		for _, a := range approvals {
			if !a.Signed.IsZero() {
				unreached = cmp.Or(unreached, e.Bundles().Recall(a.Path))
			}
		}
		if unreached != nil {
			return nothingPurged(unreached)
		}
	}
	return cmp.Or(e.core.Store.Purge(category, e.core.Guard.Actor()), e.core.Board.Stamp(schedule.StampTimetables))
}

func nothingPurged(err error) error {
	fault := *effect.AsFault(err, effect.KindNetwork)
	fault.Message = "nothing was purged: " + fault.Message
	return &fault
}

// StoredAt returns the path under which wfa keeps data of a workflow, even one
// that was never approved or whose file is gone.
func (e *Engine) StoredAt(fileOrName string) (string, error) {
	if target, ok := e.core.File(fileOrName); ok {
		return target.Path, nil
	}
	known, err := e.core.Known()
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(known, func(path, name string) bool { return name != fileOrName && path != e.core.Absolute(fileOrName) })
	for _, name := range []string{fileOrName, e.core.Absolute(fileOrName)} {
		for record, err := range e.core.Store.Audit(stores.Query{Workflow: name, Kinds: []stores.Kind{stores.KindRunStart, stores.KindApproval}}) {
			if err != nil {
				return "", err
			}
			known[record.Path] = record.Workflow
		}
	}
	last, err := e.core.Store.LastRuns()
	for path, run := range last {
		if run.Workflow == fileOrName || path == e.core.Absolute(fileOrName) {
			known[path] = run.Workflow
		}
	}
	switch paths := slices.Sorted(maps.Keys(known)); {
	case err != nil:
		return "", err
	case len(paths) == 0:
		return "", effect.Faultf(effect.KindUsage, "wfa keeps nothing of a workflow %q", fileOrName)
	case len(paths) > 1:
		return "", core.Ambiguous(fileOrName, paths)
	default:
		return paths[0], nil
	}
}

// PurgeWorkflow removes every byte that wfa keeps of a workflow. The audit
// still verifies, and shows that a purge happened. Clusters come first, as in [Engine.Purge].
func (e *Engine) PurgeWorkflow(fileOrName string) error {
	if err := e.core.Guard.OutsideRun(); err != nil {
		return err
	}
	path, err := e.StoredAt(fileOrName)
	if err != nil {
		return err
	}
	if err := e.Bundles().Recall(path); err != nil {
		return nothingPurged(err)
	}
	return cmp.Or(e.core.Store.PurgeWorkflow(path, e.core.Guard.Actor()), e.core.Board.Stamp(schedule.StampTimetables))
}

// Secrets lists the names and sources of the secrets that wfa can find.
// The error is for a keyring that cannot be reached; the list then has all the others.
func (e *Engine) Secrets(ctx context.Context) ([]guard.SecretInfo, error) {
	return e.core.Guard.Secrets(ctx)
}

// SetSecret puts a secret in the system keyring.
func (e *Engine) SetSecret(ctx context.Context, name, value string) error {
	return e.core.Guard.SetSecret(ctx, name, value)
}

// RemoveSecret takes a secret out of the system keyring.
func (e *Engine) RemoveSecret(ctx context.Context, name string) error {
	return e.core.Guard.RemoveSecret(ctx, name)
}
