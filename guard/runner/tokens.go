package runner

import (
	"context"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
)

// meter adds tokens to the run's approval, and returns that as it stands for all runs.
func (run *Run) meter(tokens int64) (*approvals.Approval, error) {
	switch {
	case run.options.Remote != nil:
		return run.options.Remote.Metered(context.WithoutCancel(run.parent), tokens)
	case tokens == 0:
		return run.guard.Approval(run.plan.Path)
	}
	return run.guard.Amend(run.plan.Path, func(a *approvals.Approval) error {
		a.Tokens += tokens
		return nil
	})
}

// checkCap stops a metered call once the approval's tokens are spent, by this run or any other.
func (c *call) checkCap() error {
	run := c.run
	if !c.Metered || run.approval == nil || run.approval.MaxTokens == 0 {
		return nil
	}
	c.OnTokens = run.countTokens
	a, err := run.meter(0)
	if err != nil {
		return run.Stop(err)
	}
	if a == nil || !a.OutOfTokens() {
		return nil
	}
	stop := run.guard.advise(effect.Faultf(effect.KindWaiting, "%s", a.TokensSpent(run.plan.File)), byApproving(effect.DoRenew, run.plan))
	return c.wait(stop, "token-cap", nil)
}

// countTokens stores spent tokens at once, so that other tasks and processes see them.
func (run *Run) countTokens(spent int64) error {
	a, err := run.meter(spent)
	if err != nil {
		return run.Stop(err)
	}
	run.Asking.Lock()
	defer run.Asking.Unlock()
	run.approval.Tokens = max(run.approval.Tokens, a.Tokens)
	return nil
}
