package core

import (
	"path/filepath"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/runner"
	"github.com/workflow-automator/wfa/workflows/internal/script"
	"github.com/workflow-automator/wfa/workflows/internal/skill"
)

// Load reads a program in the language that its file's name tells.
func (c *Core) Load(path string) (runner.Program, error) {
	if !skill.Named(path) {
		return c.Lua.Load(path)
	}
	program, err := c.ReadSkill(path)
	if err != nil {
		return nil, err
	}
	return program, program.Err()
}

// ReadSkill reads a WorkflowSkill file, whose mistakes are among the problems of its outline.
func (c *Core) ReadSkill(path string) (*skill.Skill, error) {
	source, err := script.Read(filepath.Split(path))
	if err != nil {
		return nil, effect.AsFault(err, effect.KindUsage)
	}
	program := skill.Read(source, c.Tools())
	program.Outline().MaxMemory = c.Lua.MaxMemory
	return program, nil
}

// Tools are what the steps of a WorkflowSkill file can call.
func (c *Core) Tools() skill.Tools {
	return skill.Tools{Models: c.Config.LLM, Others: c.Config.Toolbox()}
}

// HoldsWorkflow tells a WorkflowSkill file from a skill that is only instructions.
func HoldsWorkflow(path string) bool {
	source, err := script.Read(filepath.Split(path))
	return err == nil && skill.HasBlock(string(source.Text))
}
