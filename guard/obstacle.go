package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Stays says what of a run is bound to the machine that it ran on, as far as the source and the grants tell.
func (p *Plan) Stays(grants Grants) (lines []string) {
	add := func(what string, names []string) {
		if len(names) > 0 {
			lines = append(lines, what+": "+strings.Join(names, ", "))
		}
	}
	var outside []string
	read := grants.Values(GrantRead)
	for _, file := range p.Files {
		if filepath.IsAbs(file.Name) {
			outside = append(outside, file.Name)
		}
		read = slices.DeleteFunc(read, func(name string) bool { return name == file.Name })
	}
	add("what it writes", grants.Values(GrantWrite))
	add("what it reads, which does not travel", read)
	add("sealed files that each worker must have", outside)
	if p.Risk.Commands > 0 {
		lines = append(lines, "its programs, and the files that they use")
	}
	if p.browses {
		lines = append(lines, "the browser's profile, with its logins")
	}
	return lines
}

// Obstacle returns what would stop every headless run that has these grants, or nil.
func (p *Plan) Obstacle(grants Grants) *effect.Fault {
	return p.obstacle(func(kind string) bool {
		return slices.ContainsFunc(grants, func(g Grant) bool {
			return p.judge.headerKey(g.Kind) == p.judge.headerKey(kind) || kind == GrantRead && g.Kind == GrantWrite
		})
	})
}

// obstacle is Obstacle for a run that has a grant of each kind that granted reports.
func (p *Plan) obstacle(granted func(kind string) bool) *effect.Fault {
	for _, item := range p.effects {
		fault := &effect.Fault{Kind: effect.KindUsage, Place: item.Place, Hint: item.Hint, Details: []string{item.Label}}
		lacking := slices.IndexFunc(item.Ungranted, func(kind string) bool { return !granted(kind) })
		switch {
		case item.condition != "" || item.repeats:
			continue
		case item.Verdict == VerdictConfirm:
			fault.Message = "it needs CONFIRM: " + item.Reason
		case item.unknown != nil && !item.caught:
			fault.Message = item.unknown.Message
		case item.Verdict == VerdictDeny:
			fault.Message = "it is refused: " + item.Reason
		case lacking >= 0:
			fault.Message = "nothing grants its " + item.Unfixed()
			if kind := item.Ungranted[lacking]; p.judge.restrictedKind(kind) || kind == GrantSecret {
				fault.Hint = fmt.Sprintf("add to the header: %s = { … }", p.judge.headerKey(kind))
			}
		default:
			continue
		}
		return fault
	}
	return nil
}
