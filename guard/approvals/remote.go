package approvals

import (
	"context"
	"encoding/json"
	"time"
)

// SharedStore holds, for all the machines that run a workflow, what one machine keeps in its store.
type SharedStore interface {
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

// Remote is an approval from another machine, for one headless run. Only [Unpack] makes one that admits.
type Remote struct {
	// Path is where the workflow's file is on this machine.
	Path     string
	Schedule json.RawMessage
	// Shared must be set before the run. Resume is the command that goes on with the run, for hints and the audit.
	Shared SharedStore
	Resume string

	Approval *Approval
	Key      Key
	State    Values
}

// Workflow is the name under which the workflow was approved.
func (c *Remote) Workflow() string { return c.Approval.Workflow }

// Metered counts tokens, and returns a copy of the approval that has those of all machines.
func (c *Remote) Metered(ctx context.Context, tokens int64) (*Approval, error) {
	a := *c.Approval
	if a.MaxTokens == 0 {
		return &a, nil
	}
	counted, err := c.Shared.Meter(ctx, c.Approval, tokens)
	a.Tokens += counted
	return &a, err
}
