package workflows

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/workflows/internal/author"
)

// AuthorOptions say how a model writes or mends a workflow.
type AuthorOptions struct {
	// Model is a name or an alias. By default it is the config's.
	Model string
	// Observe hears before each question how many versions there have been, and the problems of the last.
	Observe func(versions int, problems []effect.Problem)
}

// Fix is a change that a model proposes: its File, the Diff, and the grants Added by that.
type Fix = author.Fix

// Author has the model write a workflow in restricted mode, saves it, and returns its plan.
// The file must be new; if it is "", the workflow's name gives one. Nothing is run or approved.
func (e *Engine) Author(ctx context.Context, wish, file string, o AuthorOptions) (*plans.Plan, error) {
	return author.NewFile(ctx, e.parts, wish, file, author.Options(o))
}

// ProposeFix has the model read a failed run's log and its workflow's main file, and returns
// the change that it proposes. advice may be "". Nothing is written, run or approved.
func (e *Engine) ProposeFix(ctx context.Context, id, advice string, o AuthorOptions) (*Fix, error) {
	return author.ProposeFix(ctx, e.parts, id, advice, author.Options(o))
}
