package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/workflow-automator/wfa/workflows"
)

const interfacesLayout = "%-10s %6s %9s %9s %9s %9s %9s\n"

// interfaces runs the workflows of the function sweep through each interface, with a year of history.
// It prints the duration of each run, as what an interface adds before the start is in the row of commands.
func interfaces(l *lab) []trial {
	s := l.newSweep()
	o := l.newProject(s, usualSize, yearOfRuns)
	if l.err != nil {
		return nil
	}
	defer o.serve()()
	fmt.Printf("\n"+interfacesLayout, "Module, ms", "Scale", "CLI", "Go API", "Daemon", "MCP", "Dashboard")
	for _, file := range s.workflows {
		path, err := filepath.EvalSymlinks(file)
		l.keep(err)
		l.keep(o.approveHere(path))
		for _, scale := range []int{1, 10} {
			input, inputs := fmt.Sprint("scale=", scale), object{"scale": scale}
			cells := []any{strings.TrimSuffix(filepath.Base(path), ".lua"), fmt.Sprint(scale)}
			for _, start := range []printed{
				func() (string, error) { return o.output(o.wfa.with("run", path, "-i", input)), nil },
				func() (string, error) {
					return asJSON(o.engine.Run(o.ctx, path, workflows.RunOptions{Inputs: inputs}))()
				},
				func() (string, error) {
					return o.output(o.wfa.with("schedule", "add", path, "in 1 second", "-i", input, "--yes")), nil
				},
				func() (string, error) {
					return callTool(o.ctx, o.agent, "workflowskill_run", object{"workflow_name": path, "inputs": inputs})
				},
				func() (string, error) { return o.visit("POST /workflow/run?path=" + path + "&input." + input) },
			} {
				run, _, err := o.awaitRun(path, start)
				if l.keep(err); l.err != nil {
					return nil
				}
				cells = append(cells, fmt.Sprint(run.Duration.Milliseconds()))
			}
			fmt.Printf(interfacesLayout, cells...)
		}
	}
	return nil
}
