// Package author has a model write or mend a workflow, and feeds the checker's
// findings back to it. It runs nothing, and replaces no file. Of wfa it imports
// engine, check, runs, runlog, manual, scan, workflow, the llm module and guard.
package author

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/modules/llm"
)

const (
	// rounds is how many versions the model may write.
	rounds = 4
	// patience is the time for one version.
	patience = 5 * time.Minute
	// maxFindings is how many problems go back to the model at once.
	maxFindings = 20
	// standIn starts what Mask puts in place of a secret.
	standIn = "[secret"

	task = "You write workflows for wfa, by the guide that follows. Answer with the whole Lua file in one fenced block. " +
		"You cannot run commands: your file is checked for you.\n\n"
)

// writer has a model write one version after another, until the checker accepts one.
type writer struct {
	Guide, Model string
	Ask          func(context.Context, llm.Question) (string, error)
	// Check returns the plan of a version, or nil if it has none, and its problems.
	Check func(source string) (*plans.Plan, []effect.Problem)
	// Mask hides secrets from the model. Original is the file that is being mended, if any.
	Mask     func(string) string
	Original string
	// Restricted makes it a problem to leave restricted mode off.
	Restricted bool
	// Observe, if set, hears before each question how many versions there have been, and the problems of the last.
	Observe func(versions int, problems []effect.Problem)
}

// Write returns the first version with no problem, or the last if that has only warnings.
func (w writer) Write(ctx context.Context, prompt string) (string, *plans.Plan, error) {
	q := llm.Question{System: effect.Plain(task + w.Guide), Model: effect.Plain(w.Model), Timeout: patience}
	var problems []effect.Problem
	for round := 1; ; round++ {
		if w.Observe != nil {
			w.Observe(round-1, problems)
		}
		prompt = w.Mask(prompt)
		q.Prompt = effect.Plain(prompt)
		answer, err := w.Ask(ctx, q)
		if err != nil {
			return "", nil, err
		}
		source := w.unmask(strings.TrimRight(llm.Code(answer), " \r\n") + "\n")
		var plan *plans.Plan
		plan, problems = w.Check(source)
		if plan != nil && w.Restricted && !plan.Restricted {
			fault := effect.Faultf(effect.KindSyntax, "the workflow is not in restricted mode").
				Hintf("set restricted_mode = true in the header, and list what it needs")
			problems = append([]effect.Problem{{Fault: fault}}, problems...)
		}
		if strings.Count(source, standIn) > strings.Count(w.Original, standIn) {
			fault := effect.Faultf(effect.KindSyntax, "the workflow holds %s…], which only stands for a value that is hidden from you", standIn).
				Hintf(`leave such a line of the file exactly as it is, or read the value with secret("NAME")`)
			problems = append([]effect.Problem{{Fault: fault}}, problems...)
		}
		sound := !slices.ContainsFunc(problems, func(p effect.Problem) bool { return !p.Warning })
		if len(problems) == 0 || round == rounds && sound {
			return source, plan, nil
		}
		var findings []string
		for _, problem := range problems[:min(len(problems), maxFindings)] {
			findings = append(findings, finding(problem.Fault)...)
		}
		if round == rounds {
			fault := effect.Faultf(llm.KindModel, "after %d tries the workflow still has problems, so nothing was saved", rounds)
			fault.Details = findings
			return "", nil, fault.Hintf("say more about what you want, or try another model with --model")
		}
		q.Earlier = append(q.Earlier, llm.Turn{Prompt: prompt, Answer: answer})
		prompt = "wfa check found these problems:\n\n" + strings.Join(findings, "\n") + "\n\nMend them, and answer with the whole file again."
	}
}

// unmask puts back, in order, the lines of the original that the model saw masked and left as they were.
func (w writer) unmask(source string) string {
	split := func(text string) []string { return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") }
	written, shown, lines := split(w.Original), split(w.Mask(w.Original)), split(source)
	if len(written) != len(shown) { // a secret spans lines
		return source
	}
	hidden := map[string][]string{}
	for i, line := range shown {
		if line != written[i] {
			hidden[line] = append(hidden[line], written[i])
		}
	}
	for i, line := range lines {
		if was := hidden[line]; len(was) > 0 {
			lines[i], hidden[line] = was[0], was[1:]
		}
	}
	return strings.Join(lines, "\n")
}

func finding(f *effect.Fault) []string {
	lines := []string{f.Message}
	if f.Line > 0 {
		lines[0] = fmt.Sprintf("line %d: %s", f.Line, f.Message)
	}
	if f.Hint != "" {
		lines = append(lines, "  hint: "+f.Hint)
	}
	return lines
}

// fileName makes the name of a file, without its ending, from one that a model chose.
func fileName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return cmp.Or(strings.Join(words, "-"), "workflow")
}
