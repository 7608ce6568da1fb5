// Package shops opens the Workshop of each agent, with the checker and the model that it borrows.
//
// Of wfa it imports core, check, workshop, the llm module and guard.
package shops

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/llm"
	"github.com/workflow-automator/wfa/workflows/internal/check"
	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

// Open returns the proposals and skills of an agent, or for "" those of [workshop.DefaultAgent].
func Open(c *core.Core, agent string) (*workshop.Workshop, error) {
	agent = cmp.Or(agent, workshop.DefaultAgent)
	skills, err := c.Config.Workshop.Skills(agent, c.Folders, c.Guard.Home())
	if err != nil {
		return nil, err
	}
	setup := workshop.Setup{
		Store: c.Store, Guard: c.Guard, Now: c.Now, Agent: agent, Skills: skills, Mode: c.Config.Workshop.Mode,
		UseModel: c.Config.Workshop.UseModel, AgentsMayAsk: slices.Contains(c.Config.Agents.AllowedModels, llm.DefaultName),
		Plan:  func(path string) (*guard.Plan, error) { return c.PlanNamed(path, nil) },
		Lock:  filepath.Join(c.Folders.Data, "workshop.lock"),
		Check: func(dir string, files []string) ([]effect.Problem, error) { return check.Files(c.In(dir), files...) },
		Test: func(ctx context.Context, dir, file string) (failures []*effect.Fault, err error) {
			results, err := check.Test(ctx, c.In(dir), file)
			for _, result := range results {
				if result.Error != nil {
					failures = append(failures, result.Error)
				}
			}
			return failures, err
		},
	}
	if c.ModelReady("") == nil {
		setup.Ask = func(ctx context.Context, path, system, prompt, schema string, answer any) error {
			return c.AskFor(ctx, "", path, system, prompt, schema, answer)
		}
	}
	return workshop.New(setup)
}

// Pending lists the pending proposals, one agent after another.
func Pending(ctx context.Context, c *core.Core) (pending []workshop.Proposal, err error) {
	w, err := Open(c, "")
	if err != nil {
		return nil, err
	}
	agents, err := w.Agents()
	for _, agent := range agents {
		if w, err = Open(c, agent); err != nil {
			return nil, err
		}
		proposals, err := w.List(ctx)
		if err != nil {
			return nil, err
		}
		pending = append(pending, slices.DeleteFunc(proposals, func(p workshop.Proposal) bool { return p.Status != workshop.Pending })...)
	}
	return pending, err
}
