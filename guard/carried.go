package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Values is a workflow's state, or changes to it, in which nil removes a key.
type Values map[string]json.RawMessage

// Keeper holds, for all the machines that run a workflow, what one machine keeps in its store.
type Keeper interface {
	// Standing returns the workflow's state, and the time up to which its approvals are revoked.
	Standing(ctx context.Context, a *Approval) (state Values, revoked time.Time, err error)
	// Spend takes the run from the budget of a, and reports whether there was one left.
	Spend(ctx context.Context, a *Approval) (bool, error)
	// Meter counts tokens against the cap of a, and returns all that it has counted. With none it only reads.
	Meter(ctx context.Context, a *Approval, tokens int64) (int64, error)
	// Changing is called before each change that the run makes. An error prevents the change, and ends the run.
	Changing(ctx context.Context) error
	// Keep commits changes to the state. It fails, and changes nothing, unless each key of seen still has that value.
	Keep(ctx context.Context, a *Approval, seen, changes Values) error
}

// Carried is an approval from another machine, for one headless run. Only [Unpack] makes one that admits.
type Carried struct {
	// Path is where the workflow's file is on this machine.
	Path  string
	Rider json.RawMessage
	// Keeper must be set before the run. Resume is the command that goes on with the run, for hints and the audit.
	Keeper Keeper
	Resume string

	approval *Approval
	key      Key
	state    Values
}

// Workflow is the name under which the workflow was approved.
func (c *Carried) Workflow() string { return c.approval.Workflow }

// admit is the approval table for a run that nobody on this machine can approve.
func (c *Carried) admit(ctx context.Context, p *Plan, o Options, now time.Time) (admission, error) {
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

// metered counts tokens, and returns a copy of the approval that has those of all machines.
func (c *Carried) metered(ctx context.Context, tokens int64) (*Approval, error) {
	a := *c.approval
	if a.MaxTokens == 0 {
		return &a, nil
	}
	counted, err := c.Keeper.Meter(ctx, c.approval, tokens)
	a.Tokens += counted
	return &a, err
}

// announce tells the keeper of a carried run that a change is about to be made.
func (g *Gate) announce(ctx context.Context) error {
	if c := g.options.Carried; c != nil {
		if err := c.Keeper.Changing(ctx); err != nil {
			return g.stop(err)
		}
	}
	return nil
}

// keep commits to the state of a carried run.
func (c *Carried) keep(g *Gate, values Values) error {
	if err := c.Keeper.Changing(g.parent); err != nil {
		return err
	}
	return c.Keeper.Keep(g.parent, c.approval, g.memory.seen, values)
}
