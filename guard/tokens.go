package guard

import (
	"context"
	"fmt"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Tokens counts what models read and wrote.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

// Add counts more.
func (t *Tokens) Add(more Tokens) {
	t.Input += more.Input
	t.Output += more.Output
}

// Total is what a cap is compared with.
func (t Tokens) Total() int64 { return t.Input + t.Output }

// Spend records tokens that a metered effect used, whether or not it then fails.
// Under a cap they are stored at once, so that other tasks and processes see them.
func (h *Handles) Spend(t Tokens) error {
	c := h.call
	if !c.Metered || h.closed.Load() {
		return h.undeclared("tokens")
	}
	c.tokens.Add(t)
	if !c.capped || t.Total() == 0 {
		return nil
	}
	a, err := c.gate.meter(t.Total())
	if err != nil {
		return c.gate.stop(err)
	}
	c.gate.asking.Lock()
	defer c.gate.asking.Unlock()
	c.gate.approval.Tokens = max(c.gate.approval.Tokens, a.Tokens)
	return nil
}

// meter adds tokens to the run's approval, and returns that as it stands for all runs.
func (g *Gate) meter(tokens int64) (*Approval, error) {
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
	if c.capped = c.Metered && g.approval != nil && g.approval.MaxTokens > 0; !c.capped {
		return nil
	}
	a, err := g.meter(0)
	if err != nil {
		return g.stop(err)
	}
	if a == nil || !a.outOfTokens() {
		return nil
	}
	stop := effect.Faultf(effect.KindWaiting, "%s", a.tokensSpent(g.plan.File)).Hintf("renew it with: %s", g.plan.approveCommand())
	return c.wait(stop, "token-cap", nil)
}

func (a *Approval) outOfTokens() bool { return a.MaxTokens > 0 && a.Tokens >= a.MaxTokens }

func (a *Approval) tokensSpent(file string) string {
	return fmt.Sprintf("%s has spent its budget of tokens (%d of %d)", file, a.Tokens, a.MaxTokens)
}
