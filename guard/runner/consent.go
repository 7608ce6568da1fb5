package runner

import (
	"context"
	"strings"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/replay"
)

// Consent is a question that a script puts to a person.
type Consent struct {
	Question effect.Text
	// Optional lets the run go on after a no.
	Optional bool
}

// Effect implements [effect.Describer].
func (c Consent) Effect() (effect.Effect, error) {
	e := effect.Effect{Call: replay.ConsentCall, Caption: c.Question.String()}
	if strings.TrimSpace(e.Caption) == "" {
		return e, effect.Faultf(effect.KindArgument, "the question is empty")
	}
	return e, nil
}

// Ask gets the answer. With nobody there the run is parked, and a dry run takes it as yes.
func (c Consent) Ask(ctx context.Context) (bool, error) {
	c.Question = effect.Plain(guard.Redact(ctx, c.Question.String()))
	yes, err := guard.Do(ctx, c, func(ctx context.Context, h *guard.Handles) (bool, error) { return own(guard.CallOf(h)).consent(ctx, c) })
	if err != nil {
		return false, err
	}
	s, _ := scopeOf(ctx) // Do has found it
	if yes = yes || s.run.mode == replay.ModeDry; !yes && !c.Optional {
		return false, s.run.Stop(c.refusal(effect.PlaceOf(ctx)))
	}
	return yes, nil
}

func (c Consent) refusal(place effect.Place) *effect.Fault {
	fault := effect.Faultf(effect.KindDeclined, "the answer was no: %s", effect.Brief(c.Question.String()))
	fault.Place = place
	return fault
}

func (c *call) consent(ctx context.Context, asked Consent) (yes bool, err error) {
	run, question := c.run, c.run.Mask(c.Caption)
	run.Asking.Lock()
	defer run.Asking.Unlock()
	answer := run.options.Answers.Confirm
	switch {
	case run.Script.Err() != nil:
		return false, effect.Ended(run.Script)
	case answer != "" && c.before != nil: // the very question at which the run waited
	case run.options.Approver == nil:
		stop := effect.Faultf(effect.KindWaiting, "%s asks: %s", run.plan.Workflow, question)
		return false, c.park(run.guard.advise(stop, run.followUp(effect.DoAnswer)), approvals.WaitConfirm)
	default:
		if answer, err = run.askOutsideRun(ctx, c.question(guard.AskConfirm, question, guard.Yes, guard.No)); err != nil {
			return false, run.Stop(err)
		}
	}
	if err := c.approved(replay.ConsentCall, "answered "+string(answer)+": "+question, nil); err != nil {
		return false, err
	}
	if answer != guard.Yes && !asked.Optional { // as a failure, it is asked again if the run is resumed
		return false, run.Stop(asked.refusal(c.Place))
	}
	return answer == guard.Yes, nil
}
