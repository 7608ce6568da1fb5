package guard

import (
	"context"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// preflight looks for the programs, channels and secrets of the plan before the first
// step, so that a run does not stop halfway for want of one. Where the script
// may never need it, or handles the failure, a missing one is only a warning.
func (g *Run) preflight(ctx context.Context) error {
	if g.mode == modeTest {
		return nil
	}
	for _, item := range g.plan.effects {
		fault := g.missing(ctx, item)
		switch {
		case fault == nil || item.caught:
		case item.condition != "" || g.mode == ModeDry:
			g.warn(item.Place.String()+": "+fault.Message, fault.Hint)
		default:
			fault.Place = item.Place
			return fault
		}
	}
	return nil
}

// readyForEvent is the preflight of a trigger's run. It comes before the run starts,
// which uses up the event and a run of the budget. It returns the secrets that it read.
func (g *Guard) readyForEvent(ctx context.Context, p *Plan, o Options) (map[string]string, error) {
	if !byEvent(o.Cause) {
		return nil, nil
	}
	return g.tryPreflight(ctx, p)
}

// tryPreflight is the preflight with no run.
func (g *Guard) tryPreflight(ctx context.Context, p *Plan) (secrets map[string]string, _ error) {
	gate := g.newRun(p, Options{}, admission{mode: ModeHeadless, keeping: keepNothing})
	if err := gate.preflight(ctx); err != nil {
		return nil, gate.maskFault(err)
	}
	return gate.secrets.values, nil
}

func (g *Run) missing(ctx context.Context, item *Item) *effect.Fault {
	if item.Verdict == VerdictDeny {
		return nil
	}
	if item.unknown != nil {
		return new(*item.unknown)
	}
	for _, name := range item.secrets {
		if !IsWrapped(name) {
			if _, err := g.secrets.fetch(ctx, name); err != nil {
				return effect.AsFault(err, effect.KindSecret)
			}
		}
	}
	// A line may test for a program before it uses it, and a step may build one that is named by its path.
	r := item.ruling
	if r.reading == nil || len(r.reading.Paths) == 0 && len(r.reading.Calls) > 1 {
		return nil
	}
	for _, call := range r.reading.Calls {
		first := call.Words[0].Text
		if name, _ := first.Literal(); name == call.Name && name != "" && call.Program == "" && !call.Builtin && !call.Words[0].Expands && !strings.Contains(name, "/") {
			return g.judge.missingProgram(name, r.dir)
		}
	}
	return nil
}

// Ready returns the approval on which a headless run of the plan would stand now, or says why there is none.
// It changes and records nothing. With preflight set, it also looks for the programs, channels and secrets of the plan.
func (g *Guard) Ready(ctx context.Context, p *Plan, preflight bool) (*Approval, error) {
	a, err := g.Approval(p.Path)
	if err != nil {
		return nil, err
	}
	if state := a.State(p.Seal, g.settings.Now()); state != StateApproved {
		return nil, effect.Faultf(effect.KindWaiting, "%s", (&Review{Plan: p, State: state, Previous: a}).Situation())
	}
	if preflight {
		_, err = g.tryPreflight(ctx, p)
	}
	return a, err
}
