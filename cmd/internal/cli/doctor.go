package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/cmd/internal/term"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

type doctorCmd struct {
	Repair bool `help:"Set the damaged parts of wfa's data aside, and go on without them. No file is deleted."`
	reporting
}

func (doctorCmd) Help() string {
	return "The exit code is 1 if a check fails.\n\nExample:\n\n\twfa doctor --json"
}

func (c *doctorCmd) Run(s *session) error {
	if c.Repair {
		return c.repair(s)
	}
	checks := workflows.Doctor(s.ctx, workflows.Options{})
	err := c.report(s, checks, func(screen term.Screen) string {
		const margin = "                "
		marks := map[string]string{workflows.Healthy: stores.StatusSuccess, workflows.Limited: stores.StatusWaiting, workflows.Broken: stores.StatusFailed}
		var b strings.Builder
		for _, check := range checks {
			fmt.Fprintf(&b, "%s %-13s %s\n", screen.Mark(marks[check.Status]), check.Name, strings.ReplaceAll(term.Safe(check.Detail), "\n", "\n"+margin))
			if check.Fix != "" {
				b.WriteString(margin + screen.Paint(term.Cyan, "fix: ") + strings.ReplaceAll(term.Safe(check.Fix), "\n", "\n"+margin) + "\n")
			}
		}
		return b.String()
	})
	if slices.ContainsFunc(checks, func(c workflows.Checkup) bool { return c.Status == workflows.Broken }) {
		return exitCode(exitFailed)
	}
	return err
}

func (c *doctorCmd) repair(s *session) error {
	done, failure := workflows.Repair(workflows.Options{})
	if failure != nil && len(done.Steps) == 0 {
		return failure
	}
	return cmp.Or(failure, c.report(s, done, func(screen term.Screen) string {
		if len(done.Steps) == 0 {
			return "wfa's data is not damaged, so nothing was changed\n"
		}
		text := term.Safe(strings.Join(done.Steps, "\n")) + "\n"
		if done.Folder != "" {
			text += screen.Field("Set aside", done.Folder)
		}
		return text
	}))
}
