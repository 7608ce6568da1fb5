package guard

import (
	"cmp"
	"context"
	"slices"
)

// Before returns an approver that puts the terms on the review which admits a run, and then asks the person.
// An approval that the run records has them. Force answers for the HIGH risk of that review, and for no other.
func (t Terms) Before(person Approver) Approver {
	var accepted string
	return Intercept(person, func(ctx context.Context, q Question) (Answer, error) {
		switch r := q.Review; {
		case q.Topic == AskPlan || q.Topic == AskApproval:
			r.TTL, r.MaxRuns, r.MaxTokens = cmp.Or(t.TTL, r.TTL), *cmp.Or(t.MaxRuns, &r.MaxRuns), *cmp.Or(t.MaxTokens, &r.MaxTokens)
			r.dropped = slices.DeleteFunc(slices.Clone(r.Grants), func(g Grant) bool { return !slices.Contains(t.Drop, g.ID()) })
			accepted = r.Plan.Risk.String()
		case q.Topic == AskRisk && t.Force && r.Plan.Risk.String() == accepted:
			return Confirm, nil
		}
		return person.Ask(ctx, q)
	})
}
