package guard

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// offers makes grants for what a call lacks that are narrow but still hold tomorrow, and a wider choice if there is one.
func (c *call) offers(lacks []need) (grants, wider Grants) {
	g := c.gate
	planned := g.judge.newSet(g.plan.Grants)
	var widened []int // the commands that need nothing more, once they may have any arguments
	choice := false
	for _, n := range lacks {
		grant, inPlan := planned.cover(n)
		var wide Grants
		switch {
		case inPlan:
		case n.Kind == GrantCommand:
			grant, wide = g.judge.offerCommand(n, g.progress.pattern(c.place, n))
		case (n.Kind == GrantRead || n.Kind == GrantWrite) && !n.blind:
			path := planned.absolute(n.Value)
			grant = g.judge.folderSeen(n.Kind, path, n.of == 0 && strings.HasSuffix(n.Value, "/"))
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

// offerUnreached goes through the effects that did not run and have no grant.
func offerUnreached(ctx context.Context, approver Approver, r *Review, reached map[effect.Place]bool) error {
	p := r.Plan
	asked := map[string]bool{}
	for _, item := range p.effects {
		for _, kind := range item.Ungranted {
			id := item.Place.String() + kind
			given := slices.ContainsFunc(r.given, func(g Grant) bool { return reached == nil && g.Kind == kind })
			if reached[item.Place] || asked[id] || given || p.Restricted || kind == GrantSecret {
				continue
			}
			asked[id] = true
			if err := offer(ctx, approver, r, item, kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func offer(ctx context.Context, approver Approver, r *Review, item *Item, kind string) error {
	q := Question{
		Topic: AskUnreached, Workflow: r.Plan.Workflow, Effect: item.Label, Place: item.Place,
		Grants: suggest(item, kind), Choices: []Answer{Yes, No},
		Reason: "only a run can tell its " + item.Unfixed() + ". A headless run stops there unless a grant covers it",
	}
	if near := r.nearby(kind); near != nil && len(q.Grants.without(near)) > 0 {
		q.Grants, q.Wider, q.Choices = near, q.Grants, []Answer{Yes, Wider, No}
	}
	noun := map[string]string{GrantRead: "folder", GrantWrite: "folder"}[kind]
	q.Prompt = fmt.Sprintf("Grant that? You can also type a %s.", cmp.Or(noun, kind))
	if q.Grants == nil {
		q.Prompt, q.Choices = fmt.Sprintf("Type a %s to grant, or no.", cmp.Or(noun, kind)), []Answer{No}
	}
	for {
		answer, err := ask(ctx, approver, q)
		grants := q.Grants
		switch answer {
		case No, "":
			return err
		case Yes:
		case Wider:
			grants = q.Wider
		default:
			if grants, err = r.Plan.judge.listed(kind, string(answer)); err != nil {
				if q.Fault != nil && q.Fault.Message == err.Error() {
					return err
				}
				q.Fault = effect.AsFault(err, effect.KindUsage)
				continue
			}
		}
		r.given = r.given.with(grants...)
		return nil
	}
}

// nearby gives the folders or sites that the workflow is known to use, where an effect whose subject
// is not known most likely stays. For a write, those that it only reads count if it writes to none.
func (r *Review) nearby(kind string) (grants Grants) {
	known := r.Grants.with(r.given...)
	from := func(of string) {
		for _, g := range known {
			if g.Kind == of && (of == GrantSite && g.Value != anySite || of != GrantSite && strings.HasSuffix(g.Value, "/")) {
				g.Kind = kind
				grants = grants.with(g)
			}
		}
	}
	switch kind {
	case GrantSite:
		from(GrantSite)
	case GrantRead:
		from(GrantRead)
		from(GrantWrite)
	case GrantWrite:
		if from(GrantWrite); grants == nil {
			from(GrantRead)
		}
	}
	return grants
}

// suggest gives a grant that is likely to do for an effect whose subject is not known, if there is one.
func suggest(item *Item, kind string) Grants {
	for _, n := range item.ruling.needs {
		switch {
		case n.Kind != kind || !n.open:
		case kind == GrantRead || kind == GrantWrite:
			return Grants{{Kind: kind, Value: "./", Wide: true}}
		case kind == GrantSite && n.reads:
			return Grants{{Kind: GrantSite, Value: anySite}}
		case kind == GrantCommand:
			return widen(n, n.Words)
		}
	}
	return nil
}
