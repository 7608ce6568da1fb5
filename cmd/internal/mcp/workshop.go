package mcp

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

func (s *server) offerWorkshop() {
	addTool(s, "skill_workshop", acts, "Propose a reusable skill or a change to one, and revise, inspect or evaluate the proposal. "+
		"A proposal is not live, and only a person can apply it. Propose a repeated recovery or procedure, a correction or a missing preflight check, "+
		"and not a routine success, a preference, a passing outage or a secret. Say in the text when to use the skill, and when to stop.", s.workshopCall)
}

type workshopArgs struct {
	Action      string            `json:"action" jsonschema:"propose, propose_update, revise, list, inspect or evaluate"`
	ID          string            `json:"id,omitempty" jsonschema:"the proposal, for revise, inspect and evaluate"`
	Name        string            `json:"name,omitempty" jsonschema:"the skill: lower case with hyphens, up to 64 characters"`
	Description string            `json:"description,omitempty" jsonschema:"when to use the skill, in at most 160 bytes"`
	Text        string            `json:"proposal,omitempty" jsonschema:"PROPOSAL.md: Markdown of at most 40,000 bytes, with optional front matter"`
	Files       map[string]string `json:"files,omitempty" jsonschema:"texts by their path under assets/, examples/, references/, scripts/ or templates/"`
	Goal        string            `json:"goal,omitempty" jsonschema:"what it is meant to achieve"`
	Evidence    string            `json:"evidence,omitempty" jsonschema:"what shows that it is needed"`
}

func (s *server) workshopCall(ctx context.Context, _ guard.Approver, a workshopArgs) (any, error) {
	w, err := s.engine.Workshop(s.agent)
	if err != nil {
		return nil, err
	}
	w = w.ByAgent()
	draft := workshop.Draft{Name: a.Name, Description: a.Description, Text: a.Text, Files: a.Files, Goal: a.Goal, Evidence: a.Evidence}
	switch a.Action {
	case "propose":
		return proposed(w.ProposeCreate(ctx, draft))
	case "propose_update":
		return proposed(w.ProposeUpdate(ctx, draft))
	case "revise":
		return proposed(w.Revise(ctx, a.ID, draft))
	case "list":
		return either(w.List(ctx))
	case "inspect":
		return either(w.Inspect(ctx, a.ID, 0))
	case "evaluate":
		return either(w.Evaluate(ctx, a.ID))
	case "apply", "rollback", "reject", "quarantine":
		return nil, effect.Faultf(effect.KindRefused, "only a person can %s a proposal", a.Action).Hintf("give them its id, and do not run the command yourself")
	}
	return nil, effect.Faultf(effect.KindUsage, "unknown action %q", a.Action).Hintf("choose propose, propose_update, revise, list, inspect or evaluate")
}

func proposed(p *workshop.Proposal, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return struct {
		*workshop.Proposal
		Next string `json:"next"`
	}{p, "It is not live. Evaluate it, mend what that finds, and then ask the person to look at it with: " + p.Command("inspect")}, nil
}
