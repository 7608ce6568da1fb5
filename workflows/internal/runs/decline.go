package runs

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/runlog"
	"github.com/workflow-automator/wfa/workflows/internal/timetable"
)

// decline says no to the confirm at which a history waits. The script that asked hears it, since it
// may go on after a no. Where that script is gone, has changed or may not run, the run ends without it.
func decline(ctx context.Context, parts *engine.Parts, inputs map[string]any, options runner.Options, dismissed bool) *runlog.Log {
	h, person := options.Follows, options.Approver
	plan, _ := parts.After(timetable.Site{PATH: h.PATH}).PlanNamed(h.First.Path, nil) // a no needs none
	if plan != nil && (plan.Seal == h.Seal() && !dismissed || options.Answers.Stale) {
		heard := options
		heard.Approver = guard.Intercept(person, func(ctx context.Context, q guard.Question) (guard.Answer, error) {
			if q.Topic == guard.AskPlan || q.Topic == guard.AskApproval { // nobody has to approve in order to say no
				return guard.No, nil
			}
			return person.Ask(ctx, q)
		})
		if run, err := Again(ctx, parts, inputs, heard); err == nil && run.ID != "" {
			return run
		}
	}
	log := runlog.Start(&options)
	return log.Finish(h.First.Workflow, parts.Guard.Decline(ctx, options))
}
