package guard

import (
	"context"
	"slices"
	"time"
)

// Now reads the clock for a script. The reading is kept, so that a replay sees the same.
func Now(ctx context.Context) time.Time {
	s, err := scopeOf(ctx)
	if err != nil {
		return time.Now()
	}
	g := s.gate
	now := g.guard.settings.Now()
	if zone := g.judge.policy.Zone; zone != nil {
		now = now.In(zone)
	}
	s.mu.Lock()
	s.readings++
	n := s.readings
	s.mu.Unlock()
	if millis, kept := g.past.reading(s.prefix, n); kept {
		return time.UnixMilli(millis).In(now.Location())
	}
	_ = g.withReplay(func(r *replay) error { // a failure stops the run
		if held := r.clock; held != nil && held.Key == s.prefix && held.Millis == now.UnixMilli() && held.First+held.Count == n {
			held.Count++
			return nil
		}
		err := r.writeClock()
		r.clock = &replayEntry{Kind: entryClock, Key: s.prefix, First: n, Count: 1, Millis: now.UnixMilli()}
		return err
	})
	return now.Truncate(time.Millisecond)
}

// reading returns what the clock showed at a scope's nth look.
func (p *past) reading(scope string, n int) (millis int64, kept bool) {
	if p == nil {
		return 0, false
	}
	spans := p.clocks[scope]
	at, _ := slices.BinarySearchFunc(spans, n+1, func(e *recalled, n int) int { return e.First - n })
	if at == 0 || n >= spans[at-1].First+spans[at-1].Count {
		return 0, false
	}
	return spans[at-1].Millis, true
}

// Sleep waits, while other tasks go on. Dry runs, tests and replays do not wait.
func Sleep(ctx context.Context, d time.Duration) error {
	s, err := scopeOf(ctx)
	if err != nil {
		return err
	}
	g, entry := s.gate, replayEntry{Kind: entryValue, Key: s.next("$sleep")}
	defer g.yield(ctx)()
	if done, err := g.past.value(entry, nil); done || g.rewinding {
		return err
	}
	ctx, done := s.deadline.bind(ctx)
	defer done()
	if err := s.goLive(ctx, false); err != nil {
		return err
	}
	if err = g.sleep(ctx, d); err != nil {
		entry.Fault, entry.Cut = g.maskFault(err), g.stopped(ctx)
	}
	if failure := g.remember(entry, nil); failure != nil {
		return failure
	}
	return err
}

func (g *Run) sleep(ctx context.Context, d time.Duration) error {
	if g.mode == ModeDry || g.mode == modeTest {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ended(ctx)
	}
}
