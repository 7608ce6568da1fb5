package guard

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

func (c *call) question(topic Topic, prompt string, choices ...Answer) Question {
	q := Question{Topic: topic, Prompt: prompt, Choices: choices, Effect: c.summary, Place: c.place}
	if c.scope.step != nil {
		q.Step = c.scope.step.name
	}
	return q
}

// decline ends the run because the person said no, or could not be asked.
func (c *call) decline(err error) error {
	if err == nil {
		err = c.refuse(effect.Faultf(effect.KindDeclined, "you stopped the run here"), "person")
	}
	return c.gate.stop(err)
}

// wait ends a headless run, leaving a request for the person.
func (c *call) wait(stop *effect.Fault, rule string, grants Grants) error {
	g := c.gate
	if g.options.Carried != nil && !strings.HasPrefix(stop.Hint, loginHint) {
		stop.Hint = "a worker cannot allow this: mend or renew the workflow on the approver's machine, send it again, and cancel this run"
	} else if resumable(g.mode) && g.journal != nil {
		stop.Hint += "\nthen go on with: " + g.followUp()
	}
	err := c.refuse(stop, rule)
	if g.mode == ModeRepl || g.mode == ModeDry {
		return g.stop(err)
	}
	waits := WaitGrant
	if rule == ruleSeal {
		waits = WaitApproval
		g.waitFor(waits)
	}
	request := g.guard.newRequest(g.plan, effect.AsFault(err, effect.KindWaiting), waits)
	if request.Rule, request.Grants = rule, grants; !g.undoing && g.options.Carried == nil {
		request.Run = g.id()
	}
	if left := g.guard.leaveRequest(request); left != nil {
		err = left
	}
	return g.stop(err)
}

// askDanger has an effect confirmed in full. That lets it through for this run, and grants nothing.
func (c *call) askDanger(ctx context.Context) error {
	g, f := c.gate, c.finding
	whole := strconv.FormatUint(digestOf(c.Effect), 16) + c.summary
	if g.allowed[whole] {
		return nil
	}
	if g.options.Approver == nil {
		stop := effect.Faultf(effect.KindWaiting, "%s (rule %s), so a person must type CONFIRM", f.Reason, f.Rule)
		stop.Hint = strings.TrimPrefix(f.Hint+"\nor go to a terminal", "\nor ")
		return c.wait(stop, f.Rule, nil)
	}
	q := c.question(AskDanger, "Do it anyway?", Confirm, No)
	q.Rule, q.Reason = f.Rule, g.Mask(f.Reason)
	if answer, err := g.ask(ctx, q); answer != Confirm {
		return c.decline(err)
	}
	g.allowed[whole], g.alarming, c.Preview = true, c.place.String()+" needs CONFIRM", false
	return c.approved("confirm", "typed CONFIRM for "+c.summary, nil)
}

func (c *call) askEffect(ctx context.Context) error {
	answer, err := c.gate.ask(ctx, c.question(AskEffect, "Go ahead?", Yes, No, All))
	if answer == No {
		return c.decline(err)
	}
	c.gate.stepping, c.Preview = answer != All, false
	return nil
}

func (c *call) askGrants(ctx context.Context, lacks []need) error {
	g := c.gate
	if g.judge.policy.Restricted && g.mode != ModeDev {
		return g.stop(c.refuse(g.judge.notListed(lacks[0]), ruleRestricted))
	}
	grants, wider := c.offers(lacks)
	if g.options.Approver == nil {
		stop := effect.Faultf(effect.KindWaiting, "%s has no grant to %s", g.plan.Workflow, strings.Join(grants.Strings(), ", nor to "))
		stop.Hint = "grant it with: " + approveCommand(g.plan)
		switch {
		case g.mode == ModeRepl:
			stop.Hint = "piped input is granted nothing; type it at a terminal"
		case g.mode == ModeDirect && !g.guard.settings.NoSeals:
			stop.Hint += fmt.Sprintf(" --seal %.12s", g.plan.Seal)
		case g.mode == ModeSeal:
			stop.Hint = g.judge.notListed(lacks[0]).Hint + fmt.Sprintf("\nor grant it with: %s --seal %.12s", approveCommand(g.plan), g.plan.Seal)
		}
		return c.wait(stop, "no-grant", grants)
	}
	if err := g.guard.OutsideRun(); err != nil {
		return g.stop(err)
	}
	q := c.question(AskGrant, "Allow that from now on?", Yes, Once, No)
	if q.Grants = grants; wider != nil {
		q.Wider, q.Choices = wider, []Answer{Yes, Once, Wider, No}
	}
	c.Preview = false
	switch answer, err := g.ask(ctx, q); answer {
	case Once:
		return c.approved("allow", "allowed once: "+c.summary, nil)
	case Wider:
		return c.give(wider)
	case Yes:
		return c.give(grants)
	default:
		return c.decline(err)
	}
}

// give adds grants to the run and to whatever it stands on.
func (c *call) give(grants Grants) error {
	g := c.gate
	if err := c.approved("grant", "granted: "+strings.Join(grants.Strings(), "; "), grants); err != nil {
		return err
	}
	all := g.addGrants(grants...)
	var err error
	switch {
	case g.review != nil:
		g.review.given = g.review.given.with(grants...)
	case g.mode == ModeRepl:
		g.session.given = g.session.given.with(grants...)
	case g.mode == ModeDev:
		err = g.guard.store.Documents.Update(func(tx *documents.Tx) error { return documents.Put(tx, documents.Drafts, g.plan.Path, all) })
	case g.approval != nil:
		g.approval, err = g.guard.extend(g.plan, grants)
	case g.mode == ModeDirect:
		g.approval, err = g.guard.approveDirect(g.plan, grants)
	}
	if err != nil {
		return g.stop(err)
	}
	return nil
}

// approved audits what a person let through.
func (c *call) approved(what, summary string, grants Grants) error {
	record := c.record(stores.KindApproval, stores.StatusSuccess, Detail{Seal: c.gate.plan.Seal, Grants: grants.Strings()})
	record.Actor, record.Call, record.Summary = c.gate.guard.Actor(), what, summary
	return c.gate.append(record, len(grants) > 0)
}

// ask stops the clocks while a person answers.
func (g *Run) ask(ctx context.Context, q Question) (Answer, error) {
	defer g.clock.Pause()()
	q.Workflow = g.plan.Workflow
	return ask(ctx, g.options.Approver, q)
}

// askOutsideRun is ask for what no workflow may answer in a person's place.
func (g *Run) askOutsideRun(ctx context.Context, q Question) (Answer, error) {
	if err := g.guard.OutsideRun(); err != nil {
		return No, err
	}
	return g.ask(ctx, q)
}

// offers makes grants for what the call lacks, and a wider choice if there is one.
func (c *call) offers(lacks []need) (grants, wider Grants) {
	g := c.gate
	return g.judge.offers(lacks, g.plan.Grants, func(n need) need { return g.progress.pattern(c.place, n) })
}
