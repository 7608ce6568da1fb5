package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/replay"
	"github.com/workflow-automator/wfa/stores"
)

// Options say how one run goes.
type Options struct {
	// Approver is the person, or nil for a headless run.
	Approver guard.Approver
	// Step has every step confirmed, whatever the approval's state.
	Step bool
	// Dev asks about each new effect, remembers the answers, and records no approval.
	Dev bool
	// DryRun changes nothing and answers effects with empty results.
	DryRun bool
	// Seal runs once on the plan's grants, if it matches the plan's seal.
	Seal string
	// Allowance, unless it is nil, lets wfa's own program run with no approval. It holds these
	// grants, the plan's, and those that a person has given it.
	Allowance policy.Grants
	// Headed shows the browser's window.
	Headed bool
	// Remote has the run stand on an approval from another machine, and keep its state there.
	Remote *approvals.Remote
	// Cause stands in the audit for the mode of a run that nobody started, such as "scheduled".
	Cause string
	// Due is the slot that a scheduled run is for.
	Due time.Time
	// Follows has the run resume a history or, with Undo, reverse it. Answers settle what that would ask.
	Follows *replay.History
	Undo    bool
	Answers guard.Answers
	// Inputs is recorded with the run.
	Inputs json.RawMessage
	// Observe gets events, and Record each audit record, one call at a time.
	Observe func(guard.Event)
	Record  func(stores.Record)
	// Release lets other tasks of the program go on while this one waits.
	Release func(context.Context) (reacquire func())
	// Written reports whether the "~/" at the start of a text stands in the program's source.
	Written func(ctx context.Context, text string) bool
}

func modeOf(o Options) string {
	if o.Approver == nil {
		return replay.ModeHeadless
	}
	return replay.ModeAttended
}

// paid reports whether the run has already been taken from the budget.
func (o Options) paid() bool {
	h := o.Follows
	return h != nil && h.Began() && (o.Undo || h.Last.Status == stores.StatusWaiting)
}
