package guard

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/workflow-automator/wfa/guard/effect"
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
func (g *Guard) Rehearse(ctx context.Context, p *Plan, o Options, double Double, program Program) Result {
	return g.newRun(p, o, admission{mode: modeTest, grants: p.Grants, double: double, keeping: keepNothing}).run(ctx, program)
}

// Presume gives a rehearsal, before its script starts, the state that earlier runs would have left.
func (g *Run) Presume(state Values) { g.memory.stored = state }

// Changes returns, as JSON by key, what the run has set in the workflow's state and not committed. A removed key is nil.
func (g *Run) Changes() map[string]json.RawMessage {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.memory.changes.Values())
}

// lacksRealResult reports whether a fault may come of the empty results of a dry run.
func (g *Run) lacksRealResult(fault *effect.Fault) bool {
	return g.pretended.Load() && (fault.Kind == effect.KindScript || fault.Kind == effect.KindData || fault.Kind == effect.KindArgument)
}

// excuseDryRun lets a dry run end where the script needed a real result.
func (g *Run) excuseDryRun(err error) error {
	if err == nil {
		return nil
	}
	fault := g.maskFault(err)
	if !g.lacksRealResult(fault) {
		return err
	}
	g.warn("the dry run ends early, since effects gave empty results: "+fault.Error(), "the plan shows the rest")
	return nil
}
