package guard

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
)

// meter adds tokens to the run's approval, and returns that as it stands for all runs.
func (g *Run) meter(tokens int64) (*Approval, error) {
	switch {
	case g.options.Carried != nil:
		return g.options.Carried.metered(context.WithoutCancel(g.parent), tokens)
	case tokens == 0:
		return g.guard.Approval(g.plan.Path)
	}
	return g.guard.amend(g.plan.Path, func(a *Approval) error {
		a.Tokens += tokens
		return nil
	})
}

// checkCap stops a metered call once the approval's tokens are spent, by this run or any other.
func (c *call) checkCap() error {
	g := c.gate
	if !c.Metered || g.approval == nil || g.approval.MaxTokens == 0 {
		return nil
	}
	c.OnTokens = g.countTokens
	a, err := g.meter(0)
	if err != nil {
		return g.stop(err)
	}
	if a == nil || !a.outOfTokens() {
		return nil
	}
	stop := effect.Faultf(effect.KindWaiting, "%s", a.tokensSpent(g.plan.File)).Hintf("renew it with: %s", approveCommand(g.plan))
	return c.wait(stop, "token-cap", nil)
}

// countTokens stores spent tokens at once, so that other tasks and processes see them.
func (g *Run) countTokens(spent int64) error {
	a, err := g.meter(spent)
	if err != nil {
		return g.stop(err)
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	g.approval.Tokens = max(g.approval.Tokens, a.Tokens)
	return nil
}
