package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// Offers makes grants for what a call lacks that are narrow but still hold tomorrow, and a wider choice if there is one.
// pattern gives a command as the plan read it.
func (j *Judge) Offers(lacks []Need, plan Grants, pattern func(Need) Need) (grants, wider Grants) {
	planned := j.NewSet(plan)
	var widened []int // the commands that need nothing more, once they may have any arguments
	choice := false
	for _, n := range lacks {
		grant, inPlan := planned.Cover(n)
		var wide Grants
		switch {
		case inPlan:
		case n.Kind == GrantCommand:
			grant, wide = j.offerCommand(n, pattern(n))
		case (n.Kind == GrantRead || n.Kind == GrantWrite) && !n.ShellOnly:
			path := planned.Absolute(n.Value)
			grant = j.folderSeen(n.Kind, path, n.of == 0 && strings.HasSuffix(n.Value, "/"))
		case n.Kind == GrantSite && n.Reads && !sites.PrivateName(sites.Host(n.Value)):
			grant, wide = n.Grant, Grants{{Kind: GrantSite, Value: AnySite}}
		default:
			grant = n.Grant
		}
		grants = grants.With(grant)
		if wide != nil {
			if wider, choice = wider.With(wide...), true; wide[0].Wide {
				widened = append(widened, n.index)
			}
		} else if !slices.Contains(widened, n.of) {
			wider = wider.With(grant)
		}
	}
	if !choice {
		wider = nil
	}
	return grants, wider
}

// offerCommand keeps the wildcards and the fixed folder of a command as the plan read it. A folder that
// only the run could tell is pinned to the one seen, and the wider choice is then the folder above.
func (j *Judge) offerCommand(n, planned Need) (Grant, Grants) {
	grant, seen := loosen(n, planned.Words), j.Absolute(n.In)
	below := func(folder string) Grant { return grant.in(j.Relative(folder) + "/") }
	switch {
	case strings.HasSuffix(planned.In, "/") && effect.Within(seen, j.Absolute(planned.In)):
		grant = grant.in(planned.In)
	case !planned.AnyFolder || j.TooWide(seen):
	case j.TooWide(filepath.Dir(seen)):
		grant = below(seen)
	default:
		return below(seen), Grants{below(filepath.Dir(seen))}
	}
	return grant, Widen(n, planned.Words)
}

// loosen keeps the words of n that the source fixes or that are code, and
// puts back the wildcards of the command as the plan read it.
func loosen(n Need, planned []Word) Grant {
	g := n.Grant
	if len(planned) != len(g.Words) {
		return g
	}
	g.Words = slices.Clone(g.Words)
	for i, w := range planned {
		if w.Wild() && !w.Rest && w.matches(g.Words[i], n.roles[i]) {
			g.Words[i] = w
		}
	}
	return commandGrant(g)
}

// Widen grants a command with any arguments after the words that the source fixes.
func Widen(n Need, planned []Word) Grants {
	fixed := slices.IndexFunc(planned, Word.Wild)
	if fixed <= 0 || fixed > len(n.Words) {
		fixed = 0
		for fixed < len(n.Words) && !n.Words[fixed].Wild() && !n.Words[fixed].Expands &&
			(fixed == 0 || n.roles[fixed] == rules.RoleCode && !strings.ContainsAny(n.Words[fixed].Pieces[0], " \n")) {
			fixed++
		}
	}
	if fixed == 0 {
		return nil
	}
	return Grants{commandGrant(Grant{Words: n.Words[:fixed], Wide: true, Pin: n.Pin, Indirect: n.Indirect})}
}
