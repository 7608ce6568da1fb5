package runner

import (
	"context"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/worktime"
	"github.com/workflow-automator/wfa/guard/replay"
)

const (
	// turnGrace is how long a turn may go on after its step is out of time.
	turnGrace = 100 * time.Millisecond
	// replaySlack is added to a step's limit while it is replayed, since a replay has a pace of its own.
	replaySlack = 2 * time.Second
)

// stepDeadline is the time limit of one attempt at a step. When the time is up, the attempt's effects and sleeps end
// at once, and its code stops between two turns. The run records after how many turns that was. A replay stops the
// attempt after as many, whatever the clock says. A nil stepDeadline is no limit.
type stepDeadline struct {
	run   *Run
	outer *stepDeadline
	step  string
	key   string
	limit time.Duration
	timer *worktime.Deadline
	// waits ends when the time is up, and code when the attempt's code is stopped.
	waits, code       context.Context
	endWaits, endCode context.CancelCauseFunc
	// recorded is the timeout that an earlier run had here, if it had one.
	recorded *replay.Recalled

	// Run.turning guards the rest.
	turns          int
	expired, ended bool
	// replaying is set until the attempt does something new. seen is Run.turns when the timer was last set.
	replaying bool
	seen      int
}

// limit gives the scope of an attempt its deadline, and returns the context for the attempt's code.
func (s *scope) limit(ctx context.Context, limit time.Duration) context.Context {
	g := s.run
	d := &stepDeadline{run: g, outer: s.deadline, step: s.step.name, key: s.prefix + "$timeout", limit: limit, waits: context.Background()}
	if d.outer != nil {
		d.waits = d.outer.waits
	}
	d.waits, d.endWaits = context.WithCancelCause(d.waits)
	d.code, d.endCode = context.WithCancelCause(ctx)
	if d.recorded, d.replaying = g.past.Kept(d.key), g.past != nil; d.replaying {
		limit += replaySlack
	}
	g.turning.Lock()
	defer g.turning.Unlock()
	s.deadline, d.seen, d.timer = d, g.turns, g.Clock.After(limit, d.expire)
	return d.code
}

func (d *stepDeadline) fault() *effect.Fault {
	return effect.Faultf(effect.KindTimeout, "step %q timed out after %s", d.step, effect.FormatDuration(d.limit))
}

// expire is called when the timer runs out: at the limit, and again after the grace.
func (d *stepDeadline) expire() {
	run := d.run
	run.turning.Lock()
	defer run.turning.Unlock()
	switch {
	case d.ended:
	case d.expired:
		d.stop()
	case d.replaying && d.seen != run.turns:
		d.seen = run.turns
		d.timer.Reset(d.limit + replaySlack)
	default:
		if d.expired = true; d.recorded == nil && d.code.Err() == nil {
			// A failure stops the run.
			_ = run.remember(replay.Entry{Kind: replay.EntryTimeout, Key: d.key, Count: d.turns, Fault: d.fault()}, nil)
		}
		d.endWaits(d.fault())
		d.timer.Reset(turnGrace)
	}
}

func (d *stepDeadline) stop() {
	d.endWaits(d.fault())
	d.endCode(d.fault())
}

// end frees the deadline of an attempt that has returned, and reports whether the attempt counts as timed out.
func (d *stepDeadline) end() (timedOut bool) {
	d.run.turning.Lock()
	defer d.run.turning.Unlock()
	d.ended = true
	d.timer.Stop()
	d.endWaits(nil)
	d.endCode(nil)
	return d.expired || d.recorded != nil
}

// firstDue returns the outermost deadline that allows no further turn, or nil.
func (d *stepDeadline) firstDue() *stepDeadline {
	if d == nil {
		return nil
	}
	d.run.turning.Lock()
	defer d.run.turning.Unlock()
	return d.firstDueLocked()
}

func (d *stepDeadline) firstDueLocked() (due *stepDeadline) {
	for ; d != nil; d = d.outer {
		if d.expired || d.recorded != nil && d.turns >= d.recorded.Count {
			due = d
		}
	}
	return due
}

func (d *stepDeadline) countTurn() {
	for ; d != nil; d = d.outer {
		d.turns++
	}
}

// recordedTimeout returns the fault of an attempt around this one that timed out in an earlier run, or nil.
func (d *stepDeadline) recordedTimeout() error {
	for ; d != nil; d = d.outer {
		if d.recorded != nil {
			return d.fault()
		}
	}
	return nil
}

// goLive gives attempts whose replay is over their true limit.
func (d *stepDeadline) goLive() {
	if d == nil {
		return
	}
	d.run.turning.Lock()
	defer d.run.turning.Unlock()
	for ; d != nil; d = d.outer {
		if d.replaying && !d.expired {
			d.replaying = false
			d.timer.Reset(d.limit)
		}
	}
}

// bind returns a context for a wait, which also ends when the time is up.
func (d *stepDeadline) bind(ctx context.Context) (_ context.Context, done func()) {
	if d == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	end := func() { cancel(context.Cause(d.waits)) }
	if d.waits.Err() != nil {
		end()
	}
	unhook := context.AfterFunc(d.waits, end)
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}
