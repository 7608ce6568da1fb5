package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
)

// Terms say how a workflow is approved without a run.
type Terms struct {
	// TTL is how long the approval lasts. Zero keeps the previous length, or the default.
	TTL time.Duration
	// MaxRuns is the budget of runs that no guard.Operator starts, 0 for none. Nil keeps the previous budget.
	MaxRuns *int
	// MaxTokens caps the tokens that models may use, in the same way.
	MaxTokens *int64
	// Seal is the hash, or a prefix of it, of a version that was reviewed elsewhere.
	Seal string
	// Yes approves without asking.
	Yes bool
	// Force accepts a HIGH risk.
	Force bool
	// Drop has the IDs of grants to leave out. A run that needs one then stops to ask.
	Drop []string
}

// Approve records an approval of p if the terms and the person allow it. The
// approver may be nil when terms.Yes is set. The review is returned either way.
func (g *Guard) Approve(ctx context.Context, p *plans.Plan, terms Terms, approver guard.Approver) (*approvals.Approval, *approvals.Review, error) {
	if err := g.OutsideRun(); err != nil {
		return nil, nil, err
	}
	r, err := g.Review(p)
	if err != nil {
		return nil, nil, err
	}
	r.TTL = cmp.Or(terms.TTL, r.TTL)
	if terms.MaxRuns != nil {
		r.MaxRuns = *terms.MaxRuns
	}
	if terms.MaxTokens != nil {
		r.MaxTokens = *terms.MaxTokens
	}
	how, err := g.mayApprove(r, terms, approver != nil && !terms.Yes)
	if err != nil {
		return nil, r, err
	}
	if !terms.Yes {
		if err := r.Vet(false); err != nil {
			return nil, r, err
		}
		if err := askApproval(ctx, approver, r, "Approve this plan"+andSchedule(p)+"?"); err != nil {
			return nil, r, err
		}
		if err := offerUnreached(ctx, approver, r, nil); err != nil {
			return nil, r, err
		}
	}
	r.Dropped = slices.DeleteFunc(slices.Clone(r.Grants), func(g policy.Grant) bool { return !slices.Contains(terms.Drop, g.ID()) })
	if err := r.Vet(true); err != nil {
		return nil, r, err
	}
	a := g.NewApproval(r, how)
	return a, r, g.RecordApproval(r, a)
}

// mayApprove says in which way the review can be approved, or why it cannot.
func (g *Guard) mayApprove(r *approvals.Review, terms Terms, asking bool) (how string, err error) {
	p := r.Plan
	again := effect.Remedy{File: p.File, Seal: terms.Seal}
	how = "review"
	if terms.Seal != "" {
		how = "seal"
		if err := g.matchSeal(p, terms.Seal); err != nil {
			return "", err
		}
	} else if r.Unwatched(asking) {
		return "", g.advise(effect.Faultf(effect.KindWaiting, "%s has never had a supervised run", p.File), g.firstSteps(p, effect.DoApproveBySeal)...)
	}
	if p.Risk.Level == plans.RiskHigh && !terms.Force {
		return "", g.advise(effect.Faultf(effect.KindWaiting, "the risk is %s", p.Risk), again.With(effect.DoAcceptRisk))
	}
	if !terms.Yes && !asking {
		return "", g.advise(effect.Faultf(effect.KindWaiting, "approving needs an answer, and there is no terminal to ask at"),
			again.With(effect.DoApproveUnasked))
	}
	if terms.Yes {
		how += " with --yes"
	}
	return how, nil
}

func askApproval(ctx context.Context, approver guard.Approver, r *approvals.Review, prompt string) error {
	return askReview(ctx, approver, guard.Question{Topic: guard.AskApproval, Prompt: prompt, Review: r})
}

func askReview(ctx context.Context, approver guard.Approver, q guard.Question) error {
	q.Workflow, q.Choices = q.Review.Plan.Workflow, []guard.Answer{guard.Yes, guard.Edit, guard.No}
	switch answer, err := guard.Ask(ctx, approver, q); {
	case err != nil:
		return err
	case answer == guard.Edit:
		return ErrEdited
	case answer != guard.Yes:
		return effect.Faultf(effect.KindDeclined, "the plan was rejected, and nothing ran")
	}
	return nil
}

// acceptsRisk has a HIGH risk confirmed in full.
func acceptsRisk(ctx context.Context, approver guard.Approver, r *approvals.Review) (bool, error) {
	if r.Plan.Risk.Level != plans.RiskHigh {
		return true, nil
	}
	answer, err := guard.Ask(ctx, approver, guard.Question{
		Topic: guard.AskRisk, Workflow: r.Plan.Workflow, Review: r, Choices: []guard.Answer{guard.Confirm, guard.No},
		Prompt: "Let it run unattended?", Reason: "The risk is " + r.Plan.Risk.String(),
	})
	return answer == guard.Confirm, err
}

// graduate records the approval that a supervised run has earned.
func (run *Run) graduate(ctx context.Context) error {
	r, approver := run.review, run.options.Approver
	if run.alarming != "" {
		r.Plan.Risk.Settle(run.alarming, false)
	}
	if err := offerUnreached(ctx, approver, r, run.reached); err != nil {
		return err
	}
	if err := r.Vet(true); err != nil {
		fault := effect.AsFault(err, effect.KindUsage)
		run.Warn("the approval was not recorded: "+fault.Error(), fault.Hint)
		return nil
	}
	if ok, err := acceptsRisk(ctx, approver, r); !ok {
		run.Warn("the approval was not recorded, so the next run is supervised too", "")
		return err
	}
	a := run.guard.NewApproval(r, "supervised run")
	a.Watched = true
	if err := run.guard.RecordApproval(r, a); err != nil {
		return err
	}
	run.approval, run.recorded = a, true
	return nil
}

// matchSeal checks a hash that was reviewed elsewhere against the plan's.
func (g *Guard) matchSeal(p *plans.Plan, given string) error {
	given = strings.ToLower(strings.TrimPrefix(given, "sha256:"))
	switch {
	case g.settings.NoSeals:
		return g.advise(effect.Faultf(effect.KindWaiting, "the config turns --seal off"),
			onFile(effect.DoWatch, p))
	case len(given) < plans.MinSealPrefix || strings.Trim(given, "0123456789abcdef") != "":
		return g.advise(effect.Faultf(effect.KindUsage, "--seal needs at least %d hexadecimal characters of the hash", plans.MinSealPrefix),
			onFile(effect.DoShowSeal, p))
	case !strings.HasPrefix(p.Seal, given):
		return g.advise(effect.Faultf(effect.KindWaiting, "%s is not the version that was reviewed: its seal is not %s", p.File, given),
			onFile(effect.DoReviewSeal, p))
	}
	return nil
}

// ErrEdited reports that the person changed the workflow at the plan prompt, so it must be planned again.
var ErrEdited = errors.New("the workflow was edited")
