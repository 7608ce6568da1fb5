package runner

import (
	"slices"

	"github.com/workflow-automator/wfa/guard"
)

func anyAnswer(a guard.Answers) bool {
	return a.Confirm != "" || a.Changed != "" || a.Again || a.Stale || len(a.Happened)+len(a.Repeat) > 0
}

func againAnswer(a guard.Answers) guard.Answer {
	if a.Again {
		return guard.Yes
	}
	return ""
}

// doubtAnswer returns whether the effect in doubt with a number happened, or "" if that is not said or is said both ways.
func doubtAnswer(a guard.Answers, number string) guard.Answer {
	for _, name := range []string{number, "all"} {
		switch happened, repeat := slices.Contains(a.Happened, name), slices.Contains(a.Repeat, name); {
		case happened && repeat:
			return ""
		case happened:
			return guard.Yes
		case repeat:
			return guard.No
		}
	}
	return ""
}
