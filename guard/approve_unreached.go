package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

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
	if near := nearby(r, kind); near != nil && len(q.Grants.without(near)) > 0 {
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
func nearby(r *Review, kind string) (grants Grants) {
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
