package engine

import (
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/skill"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// Load reads a program in the language that its file's name tells.
func (parts *Parts) Load(src workflow.Source) (workflow.Program, error) {
	if !skill.Named(src.Main) {
		return parts.Lua.Load(src)
	}
	program, err := parts.ReadSkill(src)
	if err != nil {
		return nil, err
	}
	return program, program.Err()
}

// ReadSkill reads a WorkflowSkill file, whose mistakes are among the problems of its outline.
func (parts *Parts) ReadSkill(src workflow.Source) (*skill.Skill, error) {
	source, err := src.Read(src.Main)
	if err != nil {
		return nil, effect.AsFault(err, effect.KindUsage)
	}
	program := skill.Read(source, parts.Tools())
	program.Outline().MaxMemory = parts.Lua.MaxMemory
	return program, nil
}

// Tools are what the steps of a WorkflowSkill file can call.
func (parts *Parts) Tools() skill.Tools {
	return skill.Tools{Models: parts.Config.LLM, Others: parts.Config.Toolbox()}
}

// HoldsWorkflow tells a WorkflowSkill file from a skill that is only instructions.
func HoldsWorkflow(src workflow.Source) bool {
	source, err := src.Read(src.Main)
	return err == nil && skill.HasBlock(string(source.Text))
}
