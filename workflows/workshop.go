package workflows

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/modules/llm"
	"github.com/workflow-automator/wfa/workflows/internal/check"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

// Workshop returns the proposals and skills of an agent, or for "" those of [workshop.DefaultAgent].
func (e *Engine) Workshop(agent string) (*workshop.Workshop, error) {
	parts, agent := e.parts, cmp.Or(agent, workshop.DefaultAgent)
	skills, err := parts.Config.Workshop.Skills(agent, parts.Folders, parts.Guard.Home())
	if err != nil {
		return nil, err
	}
	setup := workshop.Setup{
		Store: parts.Store, Guard: parts.Guard, Now: parts.Now, Agent: agent, Skills: skills, Mode: parts.Config.Workshop.Mode,
		UseModel: parts.Config.Workshop.UseModel, AgentsMayAsk: slices.Contains(parts.Config.Agents.AllowedModels, llm.DefaultName),
		Plan: func(path string) (*plans.Plan, error) { return parts.PlanNamed(path, nil) },
		Lock: filepath.Join(parts.Folders.Data, "workshop.lock"),
		Check: func(dir string, files []string) ([]effect.Problem, error) {
			return check.Files(parts.In(dir), files...)
		},
		Test: func(ctx context.Context, dir, file string) (failures []*effect.Fault, err error) {
			results, err := check.Test(ctx, parts.In(dir), file)
			for _, result := range results {
				if result.Error != nil {
					failures = append(failures, result.Error)
				}
			}
			return failures, err
		},
	}
	if parts.ModelReady("") == nil {
		setup.Ask = func(ctx context.Context, path, system, prompt, schema string, answer any) error {
			return parts.AskFor(ctx, "", path, system, prompt, schema, answer)
		}
	}
	return workshop.New(setup)
}
