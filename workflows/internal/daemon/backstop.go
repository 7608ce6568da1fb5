package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/runs"
)

// Backstop kills the processes that outlive their time limit, whoever started them, until stop is called.
// It looks once before it returns.
func Backstop(ctx context.Context, parts *engine.Parts, log func(line string)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done, wait := make(chan struct{}), killOverdue(ctx, parts, log)
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
				wait = killOverdue(ctx, parts, log)
			}
		}
	}()
	return func() { cancel(); <-done }
}

func killOverdue(ctx context.Context, parts *engine.Parts, log func(string)) (wait time.Duration) {
	killed, wait, err := parts.Guard.KillOverdue()
	runs.LogError(log, err)
	for _, k := range killed {
		log(fmt.Sprintf("killed process %d, which outlived its time limit", k.PID))
		if k.Run != "" {
			runs.LogError(log, runs.ReportKilled(ctx, parts, k.Run, k.Job))
		}
	}
	return wait
}
