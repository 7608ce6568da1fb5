// Package check finds the mistakes of workflows with no real effect: by reading them, and by running their tests on stubs.
//
// Of wfa it imports engine, luatest, workflow, skill and guard.
package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/luatest"
	"github.com/workflow-automator/wfa/workflows/internal/skill"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// Files finds the mistakes in workflows and test files that show without running
// them, in the order of their lines. Files are named from the caller's folder.
// One that another requires is checked as a part of that. The error is for a
// workflow that cannot be found.
func Files(parts *engine.Parts, filesOrNames ...string) ([]effect.Problem, error) {
	found, required := map[string][]effect.Problem{}, map[string]bool{}
	for _, name := range filesOrNames {
		src, err := parts.Locate(name)
		if err != nil {
			return nil, err
		}
		problems, names := File(parts, src)
		for _, part := range names {
			if file, ok := parts.File(filepath.Join(src.Dir, part)); ok && file.ID != src.ID {
				required[file.ID] = true
			}
		}
		for _, problem := range problems {
			problem.File = beside(parts, src, problem.File)
		}
		found[src.ID] = problems
	}
	all := []effect.Problem{}
	for path, problems := range found {
		if !required[path] {
			all = append(all, problems...)
		}
	}
	order := func(a, b effect.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b effect.Problem) bool { return order(a, b) == 0 }), nil
}

// File returns the problems of one file, and the names of the files that it requires.
func File(parts *engine.Parts, src workflow.Source) (problems []effect.Problem, required []string) {
	program, err := loadLeniently(parts, src)
	if err != nil {
		fault := effect.AsFault(err, effect.KindSyntax)
		return []effect.Problem{{Fault: fault}}, []string{fault.File}
	}
	return Program(parts, src, program)
}

// Program is File for a program that has been read.
func Program(parts *engine.Parts, src workflow.Source, program workflow.Program) (problems []effect.Problem, required []string) {
	problems = slices.Concat(program.Outline().Problems, splicedScripts(program.Outline().Nodes))
	if plan, err := workflow.NewPlan(parts.Guard, src, program, nil, parts.Dir); err != nil {
		problems = append(problems, effect.Problem{Fault: effect.AsFault(err, effect.KindSyntax)})
	} else {
		for _, err := range []error{parts.AttachSchedule(plan), parts.VetRoutes(plan.Header)} {
			if err != nil {
				problems = append(problems, effect.Problem{Fault: effect.AsFault(err, effect.KindSyntax)})
			}
		}
		for _, item := range plan.Effects() {
			problems = append(problems, problemsOf(item)...)
		}
	}
	for _, source := range program.Outline().Sources {
		required = append(required, source.Name)
		lines := strings.Split(string(source.Text), "\n")
		for _, problem := range problems {
			if problem.File == source.Name && problem.Source == "" && problem.Line > 0 && problem.Line <= len(lines) {
				problem.Source = strings.TrimSpace(lines[problem.Line-1])
			}
		}
	}
	return problems, required
}

// loadLeniently reads a file whose mistakes are among its outline's problems.
func loadLeniently(parts *engine.Parts, src workflow.Source) (workflow.Program, error) {
	if skill.Named(src.Main) {
		return parts.ReadSkill(src)
	}
	runtime := parts.Lua
	if strings.HasSuffix(src.Main, luatest.Suffix) {
		runtime.Modules = append(slices.Clone(runtime.Modules), luatest.Declarations())
	}
	program, err := runtime.Load(src)
	if program == nil {
		return nil, err
	}
	program.Overlook()
	return program, nil
}
