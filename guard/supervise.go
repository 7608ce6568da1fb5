package guard

import (
	"cmp"
	"context"
	"fmt"

	"github.com/workflow-automator/wfa/guard/effect"
)

// loneEffect treats an effect outside any step as a step of its own, which is confirmed once for its place.
func (g *Run) loneEffect(ctx context.Context, c *call) error {
	item := g.enter(c.place, "")
	if g.mode != ModeSupervised {
		return c.pass(ctx)
	}
	g.mu.Lock()
	first := !g.reached[c.place]
	c.look = first && !g.progress.cleared(item)
	g.mu.Unlock()
	for {
		err := c.pass(ctx)
		if c.scope.task || !first && err == nil || c.ruling == nil || c.recalled {
			return err
		}
		if whole, ok := ctx.Value(wholeKey{}).(*whole); ok {
			whole.item, whole.summary = item, c.summary
			return err
		}
		if again, err := g.confirmEnd(ctx, item, c.summary, err); !again {
			return err
		}
	}
}

// whole is a call of several effects. It has a summary once one of them has left it a question to ask.
type whole struct {
	item    *Item
	summary string
	// key is that of its first effect.
	key string
}

type wholeKey struct{}

// Together runs a call that passes the gate several times. Outside a step, a person is asked to go on only after all of it.
func Together(ctx context.Context, body func(context.Context) error) error {
	s, err := scopeOf(ctx)
	if err != nil {
		return err
	}
	for w := new(whole); ; {
		if err = body(context.WithValue(ctx, wholeKey{}, w)); w.summary == "" {
			return err
		}
		reacquire := s.gate.yield(ctx)
		again, err := s.gate.confirmEnd(ctx, w.item, w.summary, err)
		if reacquire(); !again {
			return err
		}
	}
}

// confirmStart asks before a step that the last question did not announce.
func (g *Run) confirmStart(ctx context.Context, item *Item, name string, place effect.Place) error {
	if g.mode != ModeSupervised {
		return nil
	}
	defer g.yield(ctx)()
	g.asking.Lock()
	defer g.asking.Unlock()
	if !g.stepping || g.progress.cleared(item) {
		return nil
	}
	q := Question{Topic: AskStep, Step: name, Place: place, Prompt: "Run this step?", Choices: []Answer{Yes, No, All}}
	if item != nil {
		q.Effect = item.digest()
	}
	_, err := g.askStep(ctx, q)
	return err
}

// confirmEnd asks after a step whether to go on, and reports whether to run it again.
func (g *Run) confirmEnd(ctx context.Context, item *Item, name string, failure error) (again bool, err error) {
	if g.mode != ModeSupervised || ctx.Err() != nil {
		return false, failure
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	if !g.stepping {
		return false, failure
	}
	if failure != nil {
		fault := g.maskFault(failure)
		q := Question{Topic: AskFailure, Step: name, Fault: fault, Choices: []Answer{Yes, No, Retry}, Prompt: "It failed. Go on, in case the script handles that?"}
		if item != nil && !item.caught {
			q.Choices, q.Prompt = []Answer{Retry, Stop}, "It failed, and the script does not handle that."
		}
		answer, err := g.ask(ctx, q)
		if answer == No {
			g.cancel(cmp.Or[error](err, fault))
		}
		return answer == Retry, failure
	}
	next := g.progress.announce(item)
	if next == nil {
		return false, nil
	}
	q := Question{Topic: AskStep, Step: next.Label, Place: next.Place, Choices: []Answer{Yes, No, Retry, All}}
	q.Prompt = fmt.Sprintf("Continue to step %d?", next.Number)
	if next.Kind == effect.NodeStep {
		q.Effect = next.digest()
	}
	if q.Reason = next.condition; item != nil && item.repeats && (next == item || item.Kind == effect.NodeStep) {
		q.Prompt, q.Reason = "Continue?", "once the loop is done"
		if next == item {
			q.Reason = "if the loop goes on"
		}
	}
	return g.askStep(ctx, q)
}

func (g *Run) askStep(ctx context.Context, q Question) (again bool, err error) {
	answer, err := g.ask(ctx, q)
	if answer == No {
		declined := effect.Faultf(effect.KindDeclined, "you stopped the run before %q", effect.Brief(q.Step))
		declined.Place = q.Place
		return false, g.stop(cmp.Or[error](err, declined))
	}
	g.stepping = answer != All
	return answer == Retry, nil
}
