package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// offers makes grants for what a call lacks that are narrow but still hold tomorrow, and a wider choice if there is one.
// pattern gives a command as the plan read it.
func (j *judge) offers(lacks []need, plan Grants, pattern func(need) need) (grants, wider Grants) {
	planned := j.newSet(plan)
	var widened []int // the commands that need nothing more, once they may have any arguments
	choice := false
	for _, n := range lacks {
		grant, inPlan := planned.cover(n)
		var wide Grants
		switch {
		case inPlan:
		case n.Kind == GrantCommand:
			grant, wide = j.offerCommand(n, pattern(n))
		case (n.Kind == GrantRead || n.Kind == GrantWrite) && !n.blind:
			path := planned.absolute(n.Value)
			grant = j.folderSeen(n.Kind, path, n.of == 0 && strings.HasSuffix(n.Value, "/"))
		case n.Kind == GrantSite && n.reads && !sites.PrivateName(sites.Host(n.Value)):
			grant, wide = n.Grant, Grants{{Kind: GrantSite, Value: anySite}}
		default:
			grant = n.Grant
		}
		grants = grants.with(grant)
		if wide != nil {
			if wider, choice = wider.with(wide...), true; wide[0].Wide {
				widened = append(widened, n.index)
			}
		} else if !slices.Contains(widened, n.of) {
			wider = wider.with(grant)
		}
	}
	if !choice {
		wider = nil
	}
	return grants, wider
}

// offerCommand keeps the wildcards and the fixed folder of a command as the plan read it. A folder that
// only the run could tell is pinned to the one seen, and the wider choice is then the folder above.
func (j *judge) offerCommand(n, planned need) (Grant, Grants) {
	grant, seen := loosen(n, planned.Words), j.absolute(n.In)
	below := func(folder string) Grant { return grant.in(j.relative(folder) + "/") }
	switch {
	case strings.HasSuffix(planned.In, "/") && effect.Within(seen, j.absolute(planned.In)):
		grant = grant.in(planned.In)
	case !planned.roams || j.tooWide(seen):
	case j.tooWide(filepath.Dir(seen)):
		grant = below(seen)
	default:
		return below(seen), Grants{below(filepath.Dir(seen))}
	}
	return grant, widen(n, planned.Words)
}

// loosen keeps the words of n that the source fixes or that are code, and
// puts back the wildcards of the command as the plan read it.
func loosen(n need, planned []Word) Grant {
	g := n.Grant
	if len(planned) != len(g.Words) {
		return g
	}
	g.Words = slices.Clone(g.Words)
	for i, w := range planned {
		if w.wild() && !w.Rest && w.matches(g.Words[i], n.roles[i]) {
			g.Words[i] = w
		}
	}
	return commandGrant(g)
}

// widen grants a command with any arguments after the words that the source fixes.
func widen(n need, planned []Word) Grants {
	fixed := slices.IndexFunc(planned, Word.wild)
	if fixed <= 0 || fixed > len(n.Words) {
		fixed = 0
		for fixed < len(n.Words) && !n.Words[fixed].wild() && !n.Words[fixed].Expands &&
			(fixed == 0 || n.roles[fixed] == rules.RoleCode && !strings.ContainsAny(n.Words[fixed].Pieces[0], " \n")) {
			fixed++
		}
	}
	if fixed == 0 {
		return nil
	}
	return Grants{commandGrant(Grant{Words: n.Words[:fixed], Wide: true, Pin: n.Pin, Indirect: n.Indirect})}
}
