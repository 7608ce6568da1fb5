package guard

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Failer is optionally implemented by a result, to say that it tells of a failure which the
// script chose to handle. If the script then gives up, a resumed run tries the effect again.
type Failer interface {
	Failed() bool
}

// Parsing calls a function that may read something and parse it. If that finds the data malformed,
// and the script gives up afterwards, a resumed run reads it again.
func Parsing[R any](ctx context.Context, call func(context.Context) (R, error)) (R, error) {
	s, err := scopeOf(ctx)
	if err != nil {
		return call(ctx)
	}
	before := s.effects()
	result, err := call(ctx)
	if err != nil && effect.AsFault(err, effect.KindScript).Kind == effect.KindData && s.effects() > before {
		_ = s.gate.remember(replayEntry{Kind: entryRejected, Key: s.prefix + strconv.Itoa(s.effects())}, nil) // a failure stops the run
	}
	return result, err
}

// gateCall lets [call] embed the gate's type without hiding the effect's field Call.
type gateCall = Call

// call is an effect with what the run knows of it, and the gate does not.
type call struct {
	*gateCall
	gate  *Run
	scope *scope
	// whole is the first key of the Lua call, if that passes the gate several times.
	whole  string
	digest uint64
	// first marks the first call at its place, and look one that a person is to confirm.
	first, look bool
	// begun is set once its intent is recorded.
	begun bool
	// recalled marks a call that an earlier run answered, and beyond one that the run being undone never finished.
	recalled, beyond bool
	// before is the earlier try of a call that is made again.
	before *recalled
}

// adopt places a call of the gate in the scope.
func (s *scope) adopt(gated *Call) *call {
	c := &call{gateCall: gated, gate: s.gate, scope: s}
	gated.Extra, gated.Depth, gated.Timed = c, s.depth(), s.deadline != nil
	if s.step != nil {
		gated.Step, gated.Within = s.step.name, s.step.key
	}
	return c
}

// own returns what the run knows of a call. One that another call led to, such as a redirect, gets the scope of that.
func own(gated *Call) *call {
	c := gated.Extra.(*call)
	if c.gateCall != gated {
		return c.scope.adopt(gated)
	}
	return c
}

// route is [Host.Route].
func (g *Run) route(ctx context.Context, gated *Call) error {
	s, err := scopeOf(ctx)
	if err != nil {
		return err
	}
	c := s.adopt(gated)
	c.expandHome(ctx)
	if err = c.passAside(ctx); c.beyond {
		return g.stop(effect.Faultf(effect.KindDeclined, "the run got no further"))
	}
	return err
}

// passAside lets other tasks go on meanwhile.
func (c *call) passAside(ctx context.Context) error {
	defer c.gate.yield(ctx)()
	ctx, done := c.scope.deadline.bind(ctx)
	defer done()
	if c.scope.step == nil {
		return c.gate.loneEffect(ctx, c)
	}
	return c.pass(ctx)
}

// pass gives a call its key, and takes it through the gate.
func (c *call) pass(ctx context.Context) error {
	g := c.gate
	if ctx.Err() != nil {
		return ended(ctx)
	}
	c.key, c.begun = c.scope.next(""), false
	if g.journal != nil {
		c.digest = digestOf(c.Effect)
	}
	if w, ok := ctx.Value(wholeKey{}).(*whole); ok {
		w.key = cmp.Or(w.key, c.key)
		c.whole = w.key
	}
	return g.Pass(ctx, c.gateCall)
}

// expandHome does the same for a call. A word counts as written if the plan saw it there, or the interpreter says so.
func (c *call) expandHome(ctx context.Context) {
	g := c.gate
	if c.Command == nil {
		return
	}
	c.Command = g.judge.scope.ExpandHome(c.Command, func(index int, text effect.Text) bool {
		planned := func(w homeWord) bool { return w.index == index && strings.HasPrefix(text.Prefix(), w.prefix) }
		return g.options.Written != nil && g.options.Written(ctx, text.Prefix()) ||
			slices.ContainsFunc(g.progress.effectsAt[c.place], func(item *Item) bool { return slices.ContainsFunc(item.homeWords, planned) })
	})
}
