package runner

import (
	"context"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/replay"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

func (c *call) question(topic guard.Topic, prompt string, choices ...guard.Answer) guard.Question {
	q := guard.Question{Topic: topic, Prompt: prompt, Choices: choices, Effect: c.Summary, Place: c.Place}
	if c.scope.step != nil {
		q.Step = c.scope.step.name
	}
	return q
}

// decline ends the run because the person said no, or could not be asked.
func (c *call) decline(err error) error {
	if err == nil {
		err = c.Refuse(effect.Faultf(effect.KindDeclined, "you stopped the run here"), "person")
	}
	return c.run.Stop(err)
}

// wait ends a headless run, leaving a request for the person.
func (c *call) wait(stop *effect.Fault, rule string, grants policy.Grants) error {
	run := c.run
	if run.options.Remote != nil && rule != approvals.RuleLogin {
		stop.Hint = "a worker cannot allow this: mend or renew the workflow on the approver's machine, send it again, and cancel this run"
	} else if replay.Resumable(run.mode) && run.journal != nil {
		stop = run.guard.advise(stop, run.followUp(effect.DoThenGoOn))
	}
	err := c.Refuse(stop, rule)
	if run.mode == replay.ModeRepl || run.mode == replay.ModeDry {
		return run.Stop(err)
	}
	waits := approvals.WaitGrant
	if rule == ruleSeal {
		waits = approvals.WaitApproval
		run.waitFor(waits)
	}
	request := run.guard.NewRequest(run.plan, effect.AsFault(err, effect.KindWaiting), waits)
	if request.Rule, request.Grants = rule, grants; !run.undoing && run.options.Remote == nil {
		request.Run = run.id()
	}
	if left := run.guard.LeaveRequest(request); left != nil {
		err = left
	}
	return run.Stop(err)
}

// askDanger has an effect confirmed in full. That lets it through for this run, and grants nothing.
func (c *call) askDanger(ctx context.Context) error {
	run, f := c.run, c.Finding
	whole := strconv.FormatUint(policy.DigestOf(c.Effect), 16) + c.Summary
	if run.allowed[whole] {
		return nil
	}
	if run.options.Approver == nil {
		stop := effect.Faultf(effect.KindWaiting, "%s (rule %s), so a person must type CONFIRM", f.Reason, f.Rule)
		stop.Hint = strings.TrimPrefix(f.Hint+"\nor go to a terminal", "\nor ")
		return c.wait(stop, f.Rule, nil)
	}
	q := c.question(guard.AskDanger, "Do it anyway?", guard.Confirm, guard.No)
	q.Rule, q.Reason = f.Rule, run.Mask(f.Reason)
	if answer, err := run.ask(ctx, q); answer != guard.Confirm {
		return c.decline(err)
	}
	run.allowed[whole], run.alarming, c.Preview = true, c.Place.String()+" needs CONFIRM", false
	return c.approved("confirm", "typed CONFIRM for "+c.Summary, nil)
}

func (c *call) askEffect(ctx context.Context) error {
	answer, err := c.run.ask(ctx, c.question(guard.AskEffect, "Go ahead?", guard.Yes, guard.No, guard.All))
	if answer == guard.No {
		return c.decline(err)
	}
	c.run.stepping, c.Preview = answer != guard.All, false
	return nil
}

func (c *call) askGrants(ctx context.Context, lacks []policy.Need) error {
	run := c.run
	if run.Judge.Header.Restricted && run.mode != replay.ModeDev {
		return run.Stop(c.Refuse(run.Judge.NotListed(lacks[0]), policy.RuleRestricted))
	}
	grants, wider := c.offers(lacks)
	if run.options.Approver == nil {
		stop := effect.Faultf(effect.KindWaiting, "%s has no grant to %s", run.plan.Workflow, strings.Join(grants.Strings(), ", nor to "))
		remedy := byApproving(effect.DoGrant, run.plan)
		switch {
		case run.mode == replay.ModeRepl:
			return c.wait(stop.Hintf("piped input is granted nothing; type it at a terminal"), "no-grant", grants)
		case run.mode == replay.ModeDirect && !run.guard.settings.NoSeals:
			remedy.Seal = shortSeal(run.plan)
		case run.mode == replay.ModeSeal:
			stop.Hint, remedy.Do, remedy.Seal = run.Judge.NotListed(lacks[0]).Hint, effect.DoGrantInstead, shortSeal(run.plan)
		}
		stop = run.guard.advise(stop, remedy)
		return c.wait(stop, "no-grant", grants)
	}
	if err := run.guard.OutsideRun(); err != nil {
		return run.Stop(err)
	}
	q := c.question(guard.AskGrant, "Allow that from now on?", guard.Yes, guard.Once, guard.No)
	if q.Grants = grants; wider != nil {
		q.Wider, q.Choices = wider, []guard.Answer{guard.Yes, guard.Once, guard.Wider, guard.No}
	}
	c.Preview = false
	switch answer, err := run.ask(ctx, q); answer {
	case guard.Once:
		return c.approved("allow", "allowed once: "+c.Summary, nil)
	case guard.Wider:
		return c.give(wider)
	case guard.Yes:
		return c.give(grants)
	default:
		return c.decline(err)
	}
}

// give adds grants to the run and to whatever it stands on.
func (c *call) give(grants policy.Grants) error {
	run := c.run
	if err := c.approved("grant", "granted: "+strings.Join(grants.Strings(), "; "), grants); err != nil {
		return err
	}
	all := run.AddGrants(grants...)
	var err error
	switch {
	case run.review != nil:
		run.review.Given = run.review.Given.With(grants...)
	case run.mode == replay.ModeRepl:
		run.session.given = run.session.given.With(grants...)
	case run.mode == replay.ModeDev:
		err = run.guard.store.Documents.Update(func(tx *documents.Tx) error { return documents.Put(tx, documents.Drafts, run.plan.Path, all) })
	case run.approval != nil:
		run.approval, err = run.guard.Extend(run.plan, grants)
	case run.mode == replay.ModeDirect:
		run.approval, err = run.guard.ApproveDirect(run.plan, grants)
	}
	if err != nil {
		return run.Stop(err)
	}
	return nil
}

// approved audits what a person let through.
func (c *call) approved(what, summary string, grants policy.Grants) error {
	record := c.Record(stores.KindApproval, stores.StatusSuccess, guard.Detail{Seal: c.run.plan.Seal, Grants: grants.Strings()})
	record.Actor, record.Call, record.Summary = c.run.guard.Actor(), what, summary
	return c.run.append(record, len(grants) > 0)
}

// ask stops the clocks while a person answers.
func (run *Run) ask(ctx context.Context, q guard.Question) (guard.Answer, error) {
	defer run.Clock.Pause()()
	q.Workflow = run.plan.Workflow
	return guard.Ask(ctx, run.options.Approver, q)
}

// askOutsideRun is ask for what no workflow may answer in a person's place.
func (run *Run) askOutsideRun(ctx context.Context, q guard.Question) (guard.Answer, error) {
	if err := run.guard.OutsideRun(); err != nil {
		return guard.No, err
	}
	return run.ask(ctx, q)
}

// offers makes grants for what the call lacks, and a wider choice if there is one.
func (c *call) offers(lacks []policy.Need) (grants, wider policy.Grants) {
	run := c.run
	return run.Judge.Offers(lacks, run.plan.Grants, func(n policy.Need) policy.Need { return run.progress.pattern(c.Place, n) })
}
