package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/workflow-automator/wfa/workflows/internal/core"
	"github.com/workflow-automator/wfa/workflows/internal/launch"
)

// Backstop kills the processes that outlive their time limit, whoever started them, until stop is called.
// It looks once before it returns.
func Backstop(ctx context.Context, c *core.Core, log func(line string)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done, wait := make(chan struct{}), killOverdue(ctx, c, log)
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
				wait = killOverdue(ctx, c, log)
			}
		}
	}()
	return func() { cancel(); <-done }
}

func killOverdue(ctx context.Context, c *core.Core, log func(string)) (wait time.Duration) {
	killed, wait, err := c.Guard.KillOverdue()
	logError(log, err)
	for _, k := range killed {
		log(fmt.Sprintf("killed process %d, which outlived its time limit", k.PID))
		if k.Run != "" {
			logError(log, launch.ReportKilled(ctx, c, k.Run, k.Job))
		}
	}
	return wait
}

func logError(log func(string), err error) {
	if err != nil {
		log("error: " + err.Error())
	}
}
