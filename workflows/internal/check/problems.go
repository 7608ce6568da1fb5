package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
)

func problemsOf(item *plans.Item) []effect.Problem {
	var problems []effect.Problem
	add := func(kind effect.Kind, warning bool, message, hint string) {
		problems = append(problems, effect.Problem{Fault: &effect.Fault{Kind: kind, Message: message, Hint: hint, Place: item.Place}, Warning: warning})
	}
	switch item.Verdict {
	case policy.VerdictInvalid:
		add(effect.KindArgument, false, item.Call+": "+item.Reason, item.Hint)
	case policy.VerdictDeny:
		add(effect.KindRefused, false, "the guard would refuse this: "+item.Reason+" (rule "+item.Rule+")", item.Hint)
	case policy.VerdictConfirm:
		add(effect.KindWaiting, true, "this needs CONFIRM, so it cannot run unattended: "+item.Reason+" (rule "+item.Rule+")", item.Hint)
	}
	if item.Spliced {
		problems = append(problems, spliced(item.Place))
	}
	return problems
}

func spliced(place effect.Place) effect.Problem {
	return effect.Problem{Warning: true, Fault: &effect.Fault{
		Kind: effect.KindArgument, Place: place, Message: "data is joined into a shell line, where a space or quote in it changes the command",
		Hint: `give a list of words, shell.run{ "prog", value }, or pass it in env and write "$NAME"`,
	}}
}

// splicedScripts finds data that is joined into the line of a { "sh", "-c", line }.
func splicedScripts(nodes []effect.Node) (problems []effect.Problem) {
	for _, node := range nodes {
		problems = append(problems, splicedScripts(slices.Concat(node.Children, node.Else))...)
		if node.Effect == nil || node.Effect.Command == nil {
			continue
		}
		for _, words := range node.Effect.Command.Stages {
			if len(words) < 3 || !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(words[0].String())) {
				continue
			}
			at := slices.IndexFunc(words[:len(words)-1], func(word effect.Text) bool {
				return strings.HasPrefix(word.String(), "-") && !strings.HasPrefix(word.String(), "--") && strings.Contains(word.String(), "c")
			})
			if line := words[at+1]; at > 0 && !line.Known() && len(line.Parts()) > 1 {
				problems = append(problems, spliced(node.Place))
			}
		}
	}
	return problems
}
