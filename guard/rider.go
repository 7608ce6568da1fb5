package guard

import (
	"fmt"
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// Rider is what is approved along with a workflow's code, such as its schedule.
type Rider interface {
	// Vet says why the workflow must not be approved. The obstacle, if not nil,
	// is what would stop every headless run.
	Vet(obstacle *effect.Fault) error
	// Grants are those that it needs besides the plan's.
	Grants() Grants
	// Keep stores the rider in the transaction that stores the approval.
	Keep(tx *stores.Tx, a *Approval) error
}

// vet asks the rider. Until it is final, a person may still give the grants that the plan lacks.
func (r *Review) vet(final bool) error {
	p := r.Plan
	switch {
	case p.Rider == nil:
		return nil
	case final:
		return p.Rider.Vet(p.Obstacle(p.Grants.with(r.given...)))
	}
	return p.Rider.Vet(p.obstacle(func(string) bool { return !p.Restricted }))
}

// Obstacle returns what would stop every headless run that has these grants, or nil.
func (p *Plan) Obstacle(grants Grants) *effect.Fault {
	return p.obstacle(func(kind string) bool {
		return slices.ContainsFunc(grants, func(g Grant) bool {
			return p.judge.headerKey(g.Kind) == p.judge.headerKey(kind) || kind == GrantRead && g.Kind == GrantWrite
		})
	})
}

func (p *Plan) obstacle(granted func(kind string) bool) *effect.Fault {
	for _, item := range p.effects {
		fault := &effect.Fault{Kind: effect.KindUsage, Place: item.Place, Hint: item.Hint, Details: []string{item.Label}}
		lacking := slices.IndexFunc(item.Ungranted, func(kind string) bool { return !granted(kind) })
		switch {
		case item.condition != "" || item.repeats:
			continue
		case item.Verdict == VerdictConfirm:
			fault.Message = "it needs CONFIRM: " + item.Reason
		case item.unknown != nil && !item.caught:
			fault.Message = item.unknown.Message
		case item.Verdict == VerdictDeny:
			fault.Message = "it is refused: " + item.Reason
		case lacking >= 0:
			fault.Message = "nothing grants its " + item.Unfixed()
			if kind := item.Ungranted[lacking]; p.judge.restrictedKind(kind) || kind == GrantSecret {
				fault.Hint = fmt.Sprintf("add to the header: %s = { … }", p.judge.headerKey(kind))
			}
		default:
			continue
		}
		return fault
	}
	return nil
}

// InputGrants are the grants that the values of the plan's path inputs gave.
func (p *Plan) InputGrants() Grants { return p.fromInputs }

// GrantInputs adds to a standing approval of p the folders of the path inputs that p was planned with.
func (g *Guard) GrantInputs(p *Plan) error {
	a, err := g.Approval(p.Path)
	if !a.isOf(p) {
		return err
	}
	grants := p.fromInputs.without(a.Grants)
	if len(grants) == 0 {
		return nil
	}
	if err := g.audit(a, "grant", fmt.Sprintf("granted for a schedule's inputs: %v", grants), grants); err != nil {
		return err
	}
	_, err = g.extend(p, grants)
	return err
}
