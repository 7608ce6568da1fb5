package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/mask"
)

// admitRemote is the approval table for a run that nobody on this machine can approve.
func admitRemote(ctx context.Context, p *Plan, o Options, now time.Time) (admission, error) {
	c := o.Carried
	if c.approval == nil || c.Keeper == nil || o.Approver != nil || o.DryRun || o.Seal != "" {
		return admission{}, effect.Faultf(effect.KindUsage, "a carried approval is for a headless run of an unpacked bundle")
	}
	values, revoked, err := c.Keeper.Standing(ctx, c.approval)
	if err != nil {
		return admission{}, err
	}
	a, err := c.metered(ctx, 0)
	if err != nil {
		return admission{}, err
	}
	c.state, a.Revoked = values, a.Revoked || !a.At.After(revoked)
	state := a.State(p.Seal, now)
	if state == StateApproved && a.MaxRuns > 0 && o.Follows == nil {
		if left, err := c.Keeper.Spend(ctx, a); err != nil {
			return admission{}, err
		} else if !left {
			state = StateSpent
		}
	}
	switch state {
	case StateApproved:
		a.By = fmt.Sprintf("%s (%s)", a.By, c.key)
		return admission{mode: ModeHeadless, grants: a.Grants, approval: a}, nil
	case StateChanged:
		return admission{}, effect.Faultf(effect.KindRefused, "the sealed files of %s are not the same on this machine", a.Workflow).
			Hintf("a script that it names by an absolute path must be there, with the same content")
	}
	r := Review{Plan: &Plan{File: a.Workflow}, State: state, Previous: a}
	return admission{}, effect.Faultf(effect.KindRefused, "%s", r.Situation()).Hintf("renew it with: wfa approve %s\nthen submit or deploy it again", quote(a.Path))
}

// announce tells the keeper of a carried run that a change is about to be made.
func (g *Run) announce(ctx context.Context) error {
	if c := g.options.Carried; c != nil {
		if err := c.Keeper.Changing(ctx); err != nil {
			return g.stop(err)
		}
	}
	return nil
}

// keepRemotely commits to the state of a carried run.
func (g *Run) keepRemotely(values Values) error {
	c := g.options.Carried
	if err := c.Keeper.Changing(g.parent); err != nil {
		return err
	}
	return c.Keeper.Keep(g.parent, c.approval, g.memory.seen, values)
}

// Pack signs the standing approval of p together with its files and a rider. It refuses
// if those, or the inputs that are to travel beside them, hold a secret of the environment.
func (g *Guard) Pack(p *Plan, rider, inputs json.RawMessage) (*Bundle, error) {
	if err := g.OutsideRun(); err != nil {
		return nil, err
	}
	r, err := g.Review(p)
	if err != nil {
		return nil, err
	}
	if r.State != StateApproved {
		return nil, g.blocked(r)
	}
	var masker mask.Masker
	g.settings.secrets().MaskEnvironment(&masker)
	return g.sign(r, rider, inputs, &masker)
}
