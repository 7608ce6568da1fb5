package guard

import (
	"cmp"
	"context"
	"strconv"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/mask"
	"github.com/workflow-automator/wfa/stores"
)

// Verifier is optionally implemented by the describer given to [Do], to say
// whether a result is a failure, such as an exit code other than 0. It also
// sees results that a double or a journal gave.
type Verifier[R any] interface {
	Verify(result R) error
}

// Noter is optionally implemented by a result, to give a few words for the audit, such as "200".
type Noter interface {
	Note() string
}

// Failer is optionally implemented by a result, to say that it tells of a failure which the
// script chose to handle. If the script then gives up, a resumed run tries the effect again.
type Failer interface {
	Failed() bool
}

// Do passes the effect that d describes through the gate of the run that ctx
// belongs to, and calls perform if it is allowed: once, or again after a
// passing fault. The result must be plain data. Secrets in it are masked.
//
// Other tasks run meanwhile, so perform must not touch Lua values.
func Do[R any](ctx context.Context, d effect.Describer, perform func(context.Context, *Handles) (R, error)) (R, error) {
	var result R
	s, err := scopeOf(ctx)
	if err != nil {
		return result, err
	}
	e, err := d.Effect()
	if err = cmp.Or(err, checkResult[R]()); err != nil {
		return result, err
	}
	c := &call{
		Effect: s.gate.judge.complete(e), gate: s.gate, scope: s, place: effect.PlaceOf(ctx), result: &result,
		perform: func(ctx context.Context, h *Handles) (err error) {
			result, err = perform(ctx, h)
			return err
		},
		verify: func() error { return nil },
	}
	c.expandHome(ctx)
	if err := c.liftMasks(d); err != nil {
		return result, err
	}
	if v, ok := d.(Verifier[R]); ok {
		c.verify = func() error { return v.Verify(result) }
	}
	if err = c.passAside(ctx); c.beyond {
		err = s.gate.stop(effect.Faultf(effect.KindDeclined, "the run got no further"))
	}
	return result, err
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

// call is one effect on its way through the gate.
type call struct {
	effect.Effect
	*ruling
	gate  *Gate
	scope *scope
	place effect.Place
	// whole is the first key of the Lua call, if that passes the gate several times.
	key, whole string
	// result points at the value that perform sets.
	result  any
	perform func(context.Context, *Handles) error
	verify  func() error
	// preview asks for the effect to be shown first, and look for it to be confirmed too.
	preview, look bool
	// public marks a request that only the grant for any public site allows.
	public bool
	// pretend marks an effect of a dry run that is not performed.
	pretend bool
	// tokens is what the call has spent, and capped is set if the approval counts that.
	tokens Tokens
	capped bool
	digest uint64
	// recalled marks a call that an earlier run answered, and beyond one that the run being undone never finished.
	recalled, beyond bool
	// before is the earlier try of a call that is made again.
	before *recalled
	// content is that of the effect, in pieces, if it holds masks.
	content []mask.Piece
	// watched are the files whose changes the outcome lists.
	watched []watchedFile
}

// copy returns the call with a ruling of its own, so that another goroutine may read it.
func (c *call) copy() *call {
	other := *c
	other.ruling = new(*c.ruling)
	return &other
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

// pass takes a call through the gate.
func (c *call) pass(ctx context.Context) (err error) {
	g := c.gate
	if ctx.Err() != nil {
		return ended(ctx)
	}
	c.key = c.scope.next("")
	if g.journal != nil {
		c.digest = digestOf(c.Effect)
	}
	if w, ok := ctx.Value(wholeKey{}).(*whole); ok {
		w.key = cmp.Or(w.key, c.key)
		c.whole = w.key
	}
	if g.past != nil {
		if settled, err := c.recall(ctx); settled {
			return err
		}
	}
	if err := c.admit(ctx); err != nil {
		return err
	}

	intent := Detail{Changes: c.Changing(), Outward: c.Changes || c.Command != nil, Browser: c.Browser, Tab: c.Tab}
	intent.Sparing = intent.Outward && c.sparing()
	if err := g.flushReplay(); err != nil {
		return err
	}
	if intent.Changes {
		if err := g.announce(ctx); err != nil {
			return err
		}
	}
	if err := g.append(c.record(stores.KindIntent, stores.StatusRunning, intent), c.Changing() && !c.pretend); err != nil {
		return err
	}
	c.tell(Event{Kind: EventEffectStarted, Preview: c.preview})
	c.watch(c.touched...)
	watch := g.clock.Start()
	attempts, err := c.attempts(ctx)

	detail := Detail{Files: c.changes(), Tokens: c.tokens}
	detail.Data = (c.Command != nil || !c.sparing()) && holdsText(c.result)
	if attempts > 1 {
		detail.Attempts = attempts
	}
	status := stores.StatusSuccess
	var fault *effect.Fault
	if noter, ok := c.result.(Noter); c.pretend {
		status, detail.Note = stores.StatusSkipped, ModeDry
	} else if err != nil {
		fault = g.maskFault(err)
		if fault.Kind == effect.KindCommand && fault.Hint == "" && c.reading != nil {
			fault.Hint = c.commandHint(fault)
		}
		status, err = StatusOf(fault), fault
	} else if ok {
		detail.Note = noter.Note()
	}
	outcome := c.record(stores.KindOutcome, status, detail)
	outcome.Duration = watch.Elapsed()
	if fault != nil {
		outcome.Error = fault.Message
	}
	c.tell(Event{Kind: EventEffectEnded, Status: status, Duration: outcome.Duration, Note: cmp.Or(outcome.Error, detail.Note)})
	entry := c.entry(fault)
	entry.Cut = fault != nil && g.stopped(ctx)
	return cmp.Or(g.remember(entry, c.result), g.append(outcome, false), err)
}

// admit judges and authorizes the call. A failure that the script can catch is kept for a replay.
func (c *call) admit(ctx context.Context) (err error) {
	g := c.gate
	if c.ruling, err = g.judge.rule(c.Effect); err == nil {
		c.summary = g.Mask(c.summary)
		err = c.authorize(ctx)
	}
	if err == nil {
		err = c.checkContent()
	}
	if err == nil {
		return nil
	}
	fault := g.maskFault(err)
	if ctx.Err() != nil {
		return fault
	}
	return cmp.Or[error](g.remember(replayEntry{Key: c.key, Digest: c.digest, Place: c.place.String(), Whole: c.whole, Fault: fault}, nil), fault)
}

func (c *call) record(kind stores.Kind, status string, detail Detail) stores.Record {
	r := stores.Record{Kind: kind, Key: c.key, Place: c.place.String(), Call: c.Call, Summary: c.summary, Site: c.site, Status: status}
	if step := c.scope.step; step != nil {
		r.Step, detail.Within = step.name, step.key
	}
	r.Detail = detail.encode()
	return r
}

func (c *call) tell(e Event) {
	e.Key, e.Place, e.Depth, e.Text = c.key, c.place, c.scope.depth(), cmp.Or(e.Text, c.summary)
	c.gate.emit(e)
}
