package runner

import (
	"context"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/replay"
)

// runSource answers a run's calls: from the runs that it follows, from its double, or else from the world.
type runSource struct{ run *Run }

func (s runSource) Recall(ctx context.Context, c *guard.Call) (settled bool, err error) {
	if s.run.past == nil {
		return false, nil
	}
	return own(c).recall(ctx)
}

func (s runSource) Attempt(ctx context.Context, c *guard.Call, perform func(context.Context) error) error {
	run := s.run
	if run.double == nil {
		return perform(ctx)
	}
	run.Asking.Lock()
	defer run.Asking.Unlock()
	return run.double(Asked{c.Effect, c.Summary, c.Place}, c.Result)
}

func (s runSource) Pause(ctx context.Context, c *guard.Call, fault *effect.Fault, wait time.Duration, waiting func()) (again bool, err error) {
	if s.run.mode == replay.ModeSystem && !c.Metered && (fault.RetryAfter == 0 || wait > systemPatience) {
		return false, nil
	}
	waiting()
	return true, s.run.sleep(ctx, wait)
}

func (s runSource) Keep(ctx context.Context, gated *guard.Call, fault *effect.Fault) error {
	run, c := s.run, own(gated)
	if !c.begun {
		return run.remember(replay.Entry{Key: c.Key, Digest: c.digest, Place: c.Place.String(), Whole: c.whole, Fault: fault}, nil)
	}
	entry := c.entry(fault)
	entry.Cut = fault != nil && run.stopped(ctx)
	return run.remember(entry, c.Result)
}

func (s runSource) Secret(ctx context.Context, name string) (value string, standIn bool, err error) {
	run := s.run
	if run.mode == replay.ModeTest || run.mode == replay.ModeDry {
		return "https://secret.invalid/" + name, true, nil // it may be asked for as an address
	}
	if value, read := run.secretsRead[name]; read {
		return value, false, nil
	}
	value, err = run.guard.ReadSecret(ctx, name)
	return value, false, err
}

func (s runSource) Wrote(path string) bool { return s.run.past.Wrote(path) }
