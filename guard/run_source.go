package guard

import (
	"context"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

// runSource answers a run's calls: from the runs that it follows, from its double, or else from the world.
type runSource struct{ run *Run }

func (s runSource) Recall(ctx context.Context, c *Call) (settled bool, err error) {
	if s.run.past == nil {
		return false, nil
	}
	return own(c).recall(ctx)
}

func (s runSource) Attempt(ctx context.Context, c *Call, perform func(context.Context) error) error {
	g := s.run
	if g.double == nil {
		return perform(ctx)
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	return g.double(Asked{c.Effect, c.summary, c.place}, c.result)
}

func (s runSource) Pause(ctx context.Context, c *Call, fault *effect.Fault, wait time.Duration, waiting func()) (again bool, err error) {
	if s.run.mode == modeSystem && !c.Metered && (fault.RetryAfter == 0 || wait > systemPatience) {
		return false, nil
	}
	waiting()
	return true, s.run.sleep(ctx, wait)
}

func (s runSource) Keep(ctx context.Context, gated *Call, fault *effect.Fault) error {
	g, c := s.run, own(gated)
	if !c.begun {
		return g.remember(replayEntry{Key: c.key, Digest: c.digest, Place: c.place.String(), Whole: c.whole, Fault: fault}, nil)
	}
	entry := c.entry(fault)
	entry.Cut = fault != nil && g.stopped(ctx)
	return g.remember(entry, c.result)
}

func (s runSource) Secret(ctx context.Context, name string) (value string, standIn bool, err error) {
	g := s.run
	if g.mode == modeTest || g.mode == ModeDry {
		return "https://secret.invalid/" + name, true, nil // it may be asked for as an address
	}
	if value, read := g.secretsRead[name]; read {
		return value, false, nil
	}
	value, err = g.guard.ReadSecret(ctx, name)
	return value, false, err
}

func (s runSource) Wrote(path string) bool { return s.run.past.wrote(path) }
