package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// authority returns what decides about the calls of a run in its mode.
func (g *Run) authority() Authority {
	switch g.mode {
	case modeTest:
		return testAuthority{}
	case ModeDry:
		return dryAuthority{}
	}
	return personAuthority{}
}

// personAuthority lets a call go on by its grants. For anything more it asks the person, or stops the run to wait for one.
type personAuthority struct{}

func (personAuthority) Vet(gated *Call) error {
	c := own(gated)
	g := c.gate
	c.first = g.reach(c.place)
	if err := c.checkScripts(); err != nil {
		return err
	}
	if err := c.checkCap(); err != nil {
		return err
	}
	if c.reading != nil {
		for _, warning := range c.reading.Warnings {
			g.warn(c.place.String()+": "+warning, "")
		}
	}
	c.Watched = g.mode == ModeSupervised
	c.Preview = c.Watched && c.first && c.Changing()
	return nil
}

func (personAuthority) Confirm(ctx context.Context, c *Call) error { return own(c).askDanger(ctx) }

func (personAuthority) Grant(ctx context.Context, c *Call, lacks []need) error {
	return own(c).askGrants(ctx, lacks)
}

func (personAuthority) Allow(ctx context.Context, gated *Call) error {
	c := own(gated)
	if g := c.gate; g.stepping && c.first && (c.look || c.Changing() && !g.progress.showed(c.place, c.summary)) {
		return c.askEffect(ctx)
	}
	return nil
}

// dryAuthority has every call skipped, unless it only reads files that an approval covers.
type dryAuthority struct{}

func (dryAuthority) Vet(c *Call) error { return own(c).checkScripts() }

func (dryAuthority) Confirm(_ context.Context, gated *Call) error {
	c := own(gated)
	c.gate.warn(fmt.Sprintf("%s would need CONFIRM: %s", c.place, c.finding.Reason), c.finding.Hint)
	return c.pretend()
}

func (dryAuthority) Grant(_ context.Context, gated *Call, lacks []need) error {
	c := own(gated)
	if grants, _ := c.offers(lacks); len(grants) > 0 && !c.gate.pretended.Load() {
		c.gate.warn(fmt.Sprintf("%s would need a grant to %s", c.place, strings.Join(grants.Strings(), ", ")), "")
	}
	return c.pretend()
}

func (dryAuthority) Allow(_ context.Context, gated *Call) error {
	c := own(gated)
	// Even a page from a file runs scripts.
	if c.Browser || c.gate.approval == nil || c.Changing() || c.Request != nil || len(c.Uses) > 0 || len(c.Files) == 0 {
		return c.pretend()
	}
	return nil
}

// pretend has the call recorded and not made.
func (c *call) pretend() error {
	c.Skip = ModeDry
	c.gate.pretended.Store(true)
	return nil
}

// testAuthority allows all that the hard rules and restricted mode do, since a double answers in place of the world.
type testAuthority struct{}

func (testAuthority) Vet(*Call) error                            { return nil }
func (testAuthority) Confirm(context.Context, *Call) error       { return nil }
func (testAuthority) Grant(context.Context, *Call, []need) error { return nil }
func (testAuthority) Allow(context.Context, *Call) error         { return nil }

// ruleSeal stops a run at a sealed script that has changed.
const ruleSeal = "seal"

// checkScripts hashes the user's scripts again. A sealed one must be as it
// was; any other becomes a need that is pinned to its content.
func (c *call) checkScripts() error {
	g := c.gate
	needs := slices.Clone(c.needs)
	for i, n := range needs {
		if n.Kind != GrantScript {
			continue
		}
		path := g.judge.allowed.absolute(n.Value)
		now, err := digestFile(path)
		at := slices.IndexFunc(g.plan.Files, func(f SealedFile) bool { return f.Name == n.Value })
		switch {
		case at >= 0 && g.plan.Files[at].Digest != now.Digest:
			stop := effect.Faultf(effect.KindWaiting, "%s changed while the workflow was running", n.Value).
				Hintf("if the workflow is meant to change it, add to the header: unsealed = { %q }\nreview it with: %s", n.Value, approveCommand(g.plan))
			return c.wait(stop, ruleSeal, nil)
		case at >= 0 || err != nil || g.judge.unsealed(path):
			needs[i].met = true
		default:
			needs[i].Pin = now.Digest
		}
	}
	c.needs = needs
	return nil
}

// reach notes a place, and reports whether this is the first time.
func (g *Run) reach(place effect.Place) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := !g.reached[place]
	g.reached[place] = true
	return first
}
