package guard

import (
	"context"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

const consentCall = "confirm"

// Consent is a question that a script puts to a person.
type Consent struct {
	Question effect.Text
	// Optional lets the run go on after a no.
	Optional bool
}

// Effect implements [effect.Describer].
func (c Consent) Effect() (effect.Effect, error) {
	e := effect.Effect{Call: consentCall, Caption: c.Question.String()}
	if strings.TrimSpace(e.Caption) == "" {
		return e, effect.Faultf(effect.KindArgument, "the question is empty")
	}
	return e, nil
}

// Ask gets the answer. With nobody there the run is parked, and a dry run takes it as yes.
func (c Consent) Ask(ctx context.Context) (bool, error) {
	c.Question = effect.Plain(Redact(ctx, c.Question.String()))
	yes, err := Do(ctx, c, func(ctx context.Context, h *Handles) (bool, error) { return own(CallOf(h)).consent(ctx, c) })
	if err != nil {
		return false, err
	}
	s, _ := scopeOf(ctx) // Do has found it
	if yes = yes || s.gate.mode == ModeDry; !yes && !c.Optional {
		return false, s.gate.stop(c.refusal(effect.PlaceOf(ctx)))
	}
	return yes, nil
}

func (c Consent) refusal(place effect.Place) *effect.Fault {
	fault := effect.Faultf(effect.KindDeclined, "the answer was no: %s", effect.Brief(c.Question.String()))
	fault.Place = place
	return fault
}

func (c *call) consent(ctx context.Context, asked Consent) (yes bool, err error) {
	g, question := c.gate, c.gate.Mask(c.Caption)
	g.asking.Lock()
	defer g.asking.Unlock()
	answer := g.options.Answers.Confirm
	switch {
	case g.script.Err() != nil:
		return false, ended(g.script)
	case answer != "" && c.before != nil: // the very question at which the run waited
	case g.options.Approver == nil:
		stop := effect.Faultf(effect.KindWaiting, "%s asks: %s", g.plan.Workflow, question)
		return false, c.park(stop.Hintf("answer with: %s --yes (or --no)", g.followUp()), WaitConfirm)
	default:
		if answer, err = g.askOutsideRun(ctx, c.question(AskConfirm, question, Yes, No)); err != nil {
			return false, g.stop(err)
		}
	}
	if err := c.approved(consentCall, "answered "+string(answer)+": "+question, nil); err != nil {
		return false, err
	}
	if answer != Yes && !asked.Optional { // as a failure, it is asked again if the run is resumed
		return false, g.stop(asked.refusal(c.place))
	}
	return answer == Yes, nil
}
