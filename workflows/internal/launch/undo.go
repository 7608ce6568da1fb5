package launch

import (
	"cmp"
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/schedule"
)

// Undo reverses a run in a new one, unless agree, which may be nil, objects. With nothing left to reverse, the log is nil.
func Undo(ctx context.Context, c *core.Core, id string, agree func([]guard.Reversal) error, inputs map[string]any, options guard.Options) (*runner.Log, error) {
	if err := c.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	h, err := c.Guard.Claim(id)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	list, err := c.Guard.Reversals(h, options.Answers.Discard)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	if agree != nil {
		if err := agree(list); err != nil {
			return nil, err
		}
	}
	options.Follows, options.Undo = h, true
	var run *runner.Log
	if !guard.CallsScript(list) {
		run = runner.UndoFiles(ctx, c.Guard, options)
	} else if run, err = Again(ctx, c, inputs, options); err != nil {
		return nil, err
	}
	_, err = OutcomeOf(run)
	return run, cmp.Or(err, c.Office.Answered(h.First.Path), c.Board.Stamp(schedule.StampTimetables))
}
