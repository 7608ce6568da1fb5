package cli

import (
	"cmp"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows"
)

type retryCmd struct {
	ID       string `arg:"" name:"run" help:"A run that failed to handle its event, or a workflow's name for all its failed events."`
	Again    bool   `help:"Let the commands, requests, messages and appends that the failed run made happen a second time."`
	Headless bool   `help:"Ask nothing, as when there is no terminal."`
	Headed   bool   `help:"Show the browser's window."`
	watching
}

func (retryCmd) Help() string {
	return "The event runs from the top, with the script and the file as they are now. Examples:\n\n\twfa retry k3x9\n\twfa retry bank"
}

func (c *retryCmd) Run(s *session) error {
	engine, err := c.open(s)
	if err != nil {
		return err
	}
	ids, err := failedRuns(engine, c.ID)
	if err != nil {
		return err
	}
	var outcome error
	for _, id := range ids {
		err := c.watch(s, func(observe func(guard.Event)) (*workflows.Run, error) {
			return engine.Retry(s.ctx, id, workflows.RetryOptions{Again: c.Again, Headless: c.Headless, Headed: c.Headed, Observe: observe})
		})
		if err == nil {
			continue
		}
		// One bad event does not keep the others back, but what needs a person does.
		fault := effect.AsFault(err, effect.KindStorage)
		if code := ExitCode(fault); code == exitWaiting || code == exitInterrupted || fault.Kind == effect.KindSyntax {
			return err
		}
		s.console.Say(s.console.Err.Fault(fault))
		outcome = exitCode(ExitCode(fault))
	}
	return outcome
}

// failedRuns returns the last run of each failed event of a workflow or, if the word names no workflow, the word itself.
func failedRuns(engine *workflows.Engine, runOrName string) ([]string, error) {
	events, err := engine.Status().FailedEvents()
	ids, none := runsAmong(engine, events, runOrName, "failed event")
	return ids, cmp.Or(err, none)
}

// runsAmong returns the runs of a workflow's requests or, if the word names no workflow, the word itself.
func runsAmong(engine *workflows.Engine, requests []*approvals.Request, runOrName, kind string) (ids []string, err error) {
	path, _ := engine.Locate(runOrName) // it may be a run
	for _, r := range requests {
		if r.Path == path {
			ids = append(ids, r.Run)
		}
	}
	if path == "" {
		return []string{runOrName}, nil
	} else if ids == nil {
		err = effect.Faultf(effect.KindUsage, "%s has no %s", runOrName, kind).Hintf("see what waits with: wfa pending")
	}
	return ids, err
}
