package cli

import (
	"github.com/dustin/go-humanize/english"

	"github.com/workflow-automator/wfa/cmd/internal/term"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows"
)

type listCmd struct {
	Limit uint `placeholder:"N" help:"List at most so many; 0 for all."`
	reporting
}

func (listCmd) Help() string { return "Example:\n\n\twfa list --json" }

func (c *listCmd) Run(s *session, engine *workflows.Engine) error {
	list, err := engine.Status().List()
	if err != nil {
		return err
	}
	events, err := engine.Status().FailedEvents()
	if err != nil {
		return err
	}
	failed := map[string]int{}
	for _, r := range events {
		failed[r.Path]++
	}
	list = firstOf(list, c.Limit)
	return c.report(s, list, func(screen term.Screen) string {
		if len(list) == 0 {
			s.console.Sayf("no workflow is known yet; start one with: wfa run FILE")
			return ""
		}
		var rows [][]term.Cell
		waiting := ""
		for _, known := range list {
			state, terms, last := term.Cell{Text: string(known.State), Style: term.Yellow}, "", term.Cell{}
			if known.State == approvals.StateApproved {
				state.Style = term.Green
			}
			if a := known.Approval; a != nil && !a.Revoked {
				terms = term.Terms(a)
			}
			if run := known.LastRun; run != nil {
				last = term.Cell{Text: run.Status + " " + term.Clock(run.Started), Style: term.StatusStyle(run.Status)}
			}
			if r := known.Pending; r != nil {
				waiting += "\n" + screen.Problem("waiting", term.Yellow, &effect.Fault{Message: r.Reason, Hint: r.Hint, Place: r.Place})
			}
			if n := failed[known.Path]; n > 0 {
				left := effect.Faultf(effect.KindWaiting, "%s has %s", known.Workflow, english.Plural(n, "failed event", ""))
				waiting += "\n" + screen.Problem("waiting", term.Yellow, left.Hintf("see which with: wfa pending"))
			}
			rows = append(rows, []term.Cell{{Text: known.Workflow}, state, {Text: terms}, last, {Text: known.Path, Style: term.Dim}})
		}
		return screen.Table([]string{"WORKFLOW", "STATE", "APPROVAL", "LAST RUN", "PATH"}, rows) + waiting
	})
}
