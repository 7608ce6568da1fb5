package effect

// maxAlternatives is how many patterns the braces of one may stand for.
const maxAlternatives = 10_000

// CheckBraces refuses a file pattern whose braces, as in {a,b}, multiply without
// measure. A search tries each combination, and cannot be stopped between them.
func CheckBraces(pattern string) *Fault {
	// Each open brace has the count of its finished alternatives, and that of the one being read.
	type group struct{ finished, current int }
	open := []group{{0, 1}}
	for i := 0; i < len(pattern); i++ {
		top := &open[len(open)-1]
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			open = append(open, group{0, 1})
		case c == ',' && len(open) > 1:
			top.finished, top.current = top.finished+top.current, 1
		case c == '}' && len(open) > 1:
			open = open[:len(open)-1]
			open[len(open)-1].current *= top.finished + top.current
		}
		if g := open[len(open)-1]; g.finished+g.current > maxAlternatives || len(open) > maxAlternatives {
			return Faultf(KindLimit, "the braces in %.60q stand for more than %d patterns", pattern, maxAlternatives).
				Hintf("use * or [ab] in place of some of them")
		}
	}
	return nil
}
