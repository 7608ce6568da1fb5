package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/policy"
)

// Before returns an approver that puts the terms on the review which admits a run, and then asks the person.
// An approval that the run records has them. Force answers for the HIGH risk of that review, and for no other.
func (t Terms) Before(person guard.Approver) guard.Approver {
	var accepted string
	return guard.Intercept(person, func(ctx context.Context, q guard.Question) (guard.Answer, error) {
		switch r := q.Review; {
		case q.Topic == guard.AskPlan || q.Topic == guard.AskApproval:
			r.TTL, r.MaxRuns, r.MaxTokens = cmp.Or(t.TTL, r.TTL), *cmp.Or(t.MaxRuns, &r.MaxRuns), *cmp.Or(t.MaxTokens, &r.MaxTokens)
			r.Dropped = slices.DeleteFunc(slices.Clone(r.Grants), func(g policy.Grant) bool { return !slices.Contains(t.Drop, g.ID()) })
			accepted = r.Plan.Risk.String()
		case q.Topic == guard.AskRisk && t.Force && r.Plan.Risk.String() == accepted:
			return guard.Confirm, nil
		}
		return person.Ask(ctx, q)
	})
}
