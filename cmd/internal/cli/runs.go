package cli

import (
	"io"
	"os"

	"github.com/workflow-automator/wfa/cmd/internal/term"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

type runsCmd struct {
	List runsListCmd `cmd:"" default:"withargs" help:"List runs, newest first. This is the default."`
	Show runsShowCmd `cmd:"" help:"Show one run with its steps and effects."`
}

type runsListCmd struct {
	Workflow string `arg:"" optional:"" name:"file|name" help:"Only the runs of this workflow."`
	Status   string `enum:",running,success,failed,waiting,refused,interrupted,cancelled" default:"" help:"Only runs with this status."`
	Since    moment `placeholder:"7d|DATE" help:"Only runs that started since then."`
	Limit    uint   `default:"20" placeholder:"N" help:"List at most so many, 20 by default; 0 for all."`
	reporting
}

func (runsListCmd) Help() string { return "Example:\n\n\twfa runs report --status failed" }

func (c *runsListCmd) Run(s *session, engine *workflows.Engine) error {
	runs, err := engine.Runs(stores.RunQuery{Workflow: c.Workflow, Status: c.Status, Since: c.Since.Time, Limit: int(c.Limit)})
	if err != nil {
		return err
	}
	return c.report(s, runs, func(screen term.Screen) string {
		if len(runs) == 0 {
			s.console.Sayf("no runs")
			return ""
		}
		rows := make([][]term.Cell, len(runs))
		for i, run := range runs {
			rows[i] = []term.Cell{
				{Text: run.ID}, {Text: run.Workflow}, {Text: run.Status, Style: term.StatusStyle(run.Status)},
				{Text: term.Clock(run.Started)}, {Text: term.Took(run.Duration)}, {Text: run.Mode}, {Text: term.Cut(run.Error, 70), Style: term.Dim},
			}
		}
		return screen.Table([]string{"RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "MODE", ""}, rows)
	})
}

type runsShowCmd struct {
	ID  string `arg:"" name:"run" help:"A run's id, a unique start or end of it, or 'last'."`
	Log bool   `help:"Print what the run's programs and print wrote."`
	reporting
}

func (runsShowCmd) Help() string { return "Example:\n\n\twfa runs show last --log" }

func (c *runsShowCmd) Run(s *session, engine *workflows.Engine) error {
	run, err := engine.RunLog(c.ID)
	if err != nil {
		return err
	}
	if !c.Log {
		return c.report(s, run, func(screen term.Screen) string { return screen.Story(run) })
	}
	log, err := os.Open(run.OutputFile)
	if err != nil {
		return effect.Faultf(effect.KindFile, "run %s printed nothing, or its log has been pruned", run.ID)
	}
	defer log.Close()
	_, err = io.Copy(s.console.Printer(s.console.Out), log)
	return err
}
