package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
)

// trouble tells an agent what went wrong, and whose turn it is.
type trouble struct {
	Status string        `json:"status"`
	Error  *effect.Fault `json:"error,omitempty"`
	// Command is what the person must run, if the work waits for one.
	Command string `json:"command,omitempty"`
	Next    string `json:"next,omitempty"`
}

// troubleOf words an error. The inputs complete a command that runs the workflow.
func troubleOf(err error, inputs map[string]string) trouble {
	fault := effect.AsFault(err, effect.KindUsage)
	t := trouble{Status: guard.StatusOf(fault), Error: fault}
	switch fault.Kind {
	case effect.KindWaiting:
		t.Next = "Only a person can allow this. Tell them what the error says."
		if _, rest, ok := strings.Cut(fault.Hint, ": wfa "); ok {
			rest, _, _ = strings.Cut(rest, "\n")
			if t.Command = "wfa " + rest; strings.HasPrefix(rest, "run ") {
				t.Command += inputFlags(inputs)
			}
			t.Next = "Only a person can allow this. Ask them to run the command in their own terminal, and do not run it yourself."
		}
	case effect.KindDeclined:
		t.Next = "The person said no. Ask them what to change before you try again."
	case effect.KindRefused:
		t.Next = "No approval can allow this as it is written. Follow the hint, or tell the person."
	case effect.KindSyntax, effect.KindScript, effect.KindArgument, effect.KindData:
		t.Next = "Mend the workflow where the error says, check it with workflowskill_validate, and try again."
	}
	return t
}

// typed gives inputs as they are typed on a command line. A null one is left out.
func typed(inputs map[string]any) map[string]string {
	texts := map[string]string{}
	for name, value := range inputs {
		if text, ok := value.(string); ok {
			texts[name] = text
		} else if data, _ := json.Marshal(value); value != nil { // it came from JSON
			texts[name] = string(data)
		}
	}
	return texts
}

func inputFlags(inputs map[string]string) (flags string) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		flags += " -i " + policy.Quote(name+"="+inputs[name])
	}
	return flags
}
