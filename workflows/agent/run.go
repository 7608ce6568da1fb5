package agent

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows/internal/runlog"
	"github.com/workflow-automator/wfa/workflows/internal/runs"
	"github.com/workflow-automator/wfa/workflows/schedules"
)

// RunOptions are those of workflows.RunOptions that an agent may choose.
type RunOptions struct {
	Inputs map[string]any
	DryRun bool
	// Person is asked whatever needs asking. With none, the run is headless.
	Person  guard.Approver
	Observe func(guard.Event)
}

// Run is workflows.Engine.Run for the agent with that name. A workflow that someone else
// has paused runs only on the person's yes. Without that the log is nil.
func (sv *Service) Run(ctx context.Context, agent, fileOrName string, o RunOptions) (*runlog.Log, error) {
	path, err := sv.Locate(fileOrName)
	if err == nil && !o.DryRun {
		err = schedules.New(sv.parts).ForAgent(agent, o.Person).MayRun(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	options := runner.Options{DryRun: o.DryRun, Observe: o.Observe}
	if o.Person != nil { // whoever it is, they did not start this run, so it must not pass for an operator's
		options.Approver = guard.ApproverFunc(o.Person.Ask)
	}
	return runs.Run(ctx, sv.parts, path, o.Inputs, options)
}
