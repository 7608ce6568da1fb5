package runner

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/replay"
)

// Double answers an effect in place of the world, by filling in the value that
// result points at. The hard rules and restricted mode still apply.
type Double func(asked Asked, result any) error

// Asked is an effect as a [Double] gets it.
type Asked struct {
	effect.Effect
	// Summary is its command, address or path as the audit shows it.
	Summary string
	Place   effect.Place
}

// Rehearse is [Guard.Run] with a double in place of the world. It needs no approval, and stores nothing.
func (g *Guard) Rehearse(ctx context.Context, p *plans.Plan, o Options, double Double, program Program) Result {
	return g.newRun(p, o, admission{mode: replay.ModeTest, grants: p.Grants, double: double, keeping: keepNothing}).carryOut(ctx, program)
}

// Presume gives a rehearsal, before its script starts, the state that earlier runs would have left.
func (run *Run) Presume(state approvals.Values) { run.memory.stored = state }

// Changes returns, as JSON by key, what the run has set in the workflow's state and not committed. A removed key is nil.
func (run *Run) Changes() map[string]json.RawMessage {
	run.mu.Lock()
	defer run.mu.Unlock()
	return maps.Clone(run.memory.changes.Values())
}

// lacksRealResult reports whether a fault may come of the empty results of a dry run.
func (run *Run) lacksRealResult(fault *effect.Fault) bool {
	return run.pretended.Load() && (fault.Kind == effect.KindScript || fault.Kind == effect.KindData || fault.Kind == effect.KindArgument)
}

// excuseDryRun lets a dry run end where the script needed a real result.
func (run *Run) excuseDryRun(err error) error {
	if err == nil {
		return nil
	}
	fault := run.MaskFault(err)
	if !run.lacksRealResult(fault) {
		return err
	}
	run.Warn("the dry run ends early, since effects gave empty results: "+fault.Error(), "the plan shows the rest")
	return nil
}
