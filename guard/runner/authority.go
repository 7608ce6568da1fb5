package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/replay"
)

// authority returns what decides about the calls of a run in its mode.
func (run *Run) authority() guard.Authority {
	switch run.mode {
	case replay.ModeTest:
		return testAuthority{}
	case replay.ModeDry:
		return dryAuthority{}
	}
	return personAuthority{}
}

// personAuthority lets a call go on by its grants. For anything more it asks the person, or stops the run to wait for one.
type personAuthority struct{}

func (personAuthority) Vet(gated *guard.Call) error {
	c := own(gated)
	run := c.run
	c.first = run.reach(c.Place)
	if err := c.checkScripts(); err != nil {
		return err
	}
	if err := c.checkCap(); err != nil {
		return err
	}
	if c.Reading != nil {
		for _, warning := range c.Reading.Warnings {
			run.Warn(c.Place.String()+": "+warning, "")
		}
	}
	c.Watched = run.mode == replay.ModeSupervised
	c.Preview = c.Watched && c.first && c.Changing()
	return nil
}

func (personAuthority) Confirm(ctx context.Context, c *guard.Call) error {
	return own(c).askDanger(ctx)
}

func (personAuthority) Grant(ctx context.Context, c *guard.Call, lacks []policy.Need) error {
	return own(c).askGrants(ctx, lacks)
}

func (personAuthority) Allow(ctx context.Context, gated *guard.Call) error {
	c := own(gated)
	if run := c.run; run.stepping && c.first && (c.look || c.Changing() && !run.progress.showed(c.Place, c.Summary)) {
		return c.askEffect(ctx)
	}
	return nil
}

// dryAuthority has every call skipped, unless it only reads files that an approval covers.
type dryAuthority struct{}

func (dryAuthority) Vet(c *guard.Call) error { return own(c).checkScripts() }

func (dryAuthority) Confirm(_ context.Context, gated *guard.Call) error {
	c := own(gated)
	c.run.Warn(fmt.Sprintf("%s would need CONFIRM: %s", c.Place, c.Finding.Reason), c.Finding.Hint)
	return c.pretend()
}

func (dryAuthority) Grant(_ context.Context, gated *guard.Call, lacks []policy.Need) error {
	c := own(gated)
	if grants, _ := c.offers(lacks); len(grants) > 0 && !c.run.pretended.Load() {
		c.run.Warn(fmt.Sprintf("%s would need a grant to %s", c.Place, strings.Join(grants.Strings(), ", ")), "")
	}
	return c.pretend()
}

func (dryAuthority) Allow(_ context.Context, gated *guard.Call) error {
	c := own(gated)
	// Even a page from a file runs scripts.
	if c.Browser || c.run.approval == nil || c.Changing() || c.Request != nil || len(c.Uses) > 0 || len(c.Files) == 0 {
		return c.pretend()
	}
	return nil
}

// pretend has the call recorded and not made.
func (c *call) pretend() error {
	c.Skip = replay.ModeDry
	c.run.pretended.Store(true)
	return nil
}

// testAuthority allows all that the hard rules and restricted mode do, since a double answers in place of the world.
type testAuthority struct{}

func (testAuthority) Vet(*guard.Call) error                                   { return nil }
func (testAuthority) Confirm(context.Context, *guard.Call) error              { return nil }
func (testAuthority) Grant(context.Context, *guard.Call, []policy.Need) error { return nil }
func (testAuthority) Allow(context.Context, *guard.Call) error                { return nil }

// ruleSeal stops a run at a sealed script that has changed.
const ruleSeal = "seal"

// checkScripts hashes the user's scripts again. A sealed one must be as it
// was; any other becomes a need that is pinned to its content.
func (c *call) checkScripts() error {
	run := c.run
	needs := slices.Clone(c.Needs)
	for i, n := range needs {
		if n.Kind != policy.GrantScript {
			continue
		}
		path := run.Judge.Allowed.Absolute(n.Value)
		now, err := plans.DigestFile(path)
		at := slices.IndexFunc(run.plan.Files, func(f plans.SealedFile) bool { return f.Name == n.Value })
		switch {
		case at >= 0 && run.plan.Files[at].Digest != now.Digest:
			stop := effect.Faultf(effect.KindWaiting, "%s changed while the workflow was running", n.Value).
				Hintf("if the workflow is meant to change it, add to the header: unsealed = { %q }", n.Value)
			stop = run.guard.advise(stop, byApproving(effect.DoReview, run.plan))
			return c.wait(stop, ruleSeal, nil)
		case at >= 0 || err != nil || run.Judge.Unsealed(path):
			needs[i].Met = true
		default:
			needs[i].Pin = now.Digest
		}
	}
	c.Needs = needs
	return nil
}

// reach notes a place, and reports whether this is the first time.
func (run *Run) reach(place effect.Place) bool {
	run.mu.Lock()
	defer run.mu.Unlock()
	first := !run.reached[place]
	run.reached[place] = true
	return first
}
