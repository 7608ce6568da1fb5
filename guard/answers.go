package guard

import "slices"

func (a Answers) any() bool {
	return a.Confirm != "" || a.Changed != "" || a.Again || a.Stale || len(a.Happened)+len(a.Repeat) > 0
}

func (a Answers) again() Answer {
	if a.Again {
		return Yes
	}
	return ""
}

// about returns whether the effect in doubt with a number happened, or "" if that is not said or is said both ways.
func (a Answers) about(number string) Answer {
	for _, name := range []string{number, "all"} {
		switch happened, repeat := slices.Contains(a.Happened, name), slices.Contains(a.Repeat, name); {
		case happened && repeat:
			return ""
		case happened:
			return Yes
		case repeat:
			return No
		}
	}
	return ""
}

// Answers are a person's replies, given in advance, to what a resume or an undo would ask.
type Answers struct {
	// Confirm is Yes or No for the confirm at which the run waits, and for no later one.
	Confirm Answer
	// Happened and Repeat name the effects in doubt that did and did not happen, by their number or as "all".
	Happened, Repeat []string
	// Changed is Yes to perform an effect that no longer matches, or KeepEarlier to let the earlier one count.
	Changed Answer
	// Again lets a finished change happen a second time, where its page or its secret result is needed and gone.
	Again bool
	// Stale resumes a run that was superseded, dismissed or answered, whose request has expired, or whose state another run has changed.
	Stale bool
	// Discard has an undo also remove and overwrite files that may be the last copy of something.
	Discard bool
}
