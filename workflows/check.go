package workflows

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/check"
	"github.com/workflow-automator/wfa/workflows/internal/luatest"
)

// Check finds the mistakes in workflows and test files that show without running
// them, in the order of their lines. Files are named from the caller's folder.
// One that another requires is checked as a part of that. The error is for a
// workflow that cannot be found.
func (e *Engine) Check(filesOrNames ...string) ([]effect.Problem, error) {
	return check.Files(e.parts, filesOrNames...)
}

// TestResult is how one test went.
type TestResult = luatest.Result

// Test runs a test file, in which stubs answer every effect. Nothing is
// recorded. The error is for a file that is no test, or a context that ended.
func (e *Engine) Test(ctx context.Context, file string) ([]TestResult, error) {
	return check.Test(ctx, e.parts, file)
}

// FindWorkflows replaces each folder among names by the Lua files below it, and each SKILL.md that holds
// a workflow. It passes over hidden files and node_modules. Finding nothing is an error.
func (e *Engine) FindWorkflows(names ...string) ([]string, error) {
	return check.FindWorkflows(e.parts, names...)
}

// FindTests is [Engine.FindWorkflows] for the files that end in _test.lua.
func (e *Engine) FindTests(names ...string) ([]string, error) {
	return check.FindTests(e.parts, names...)
}
