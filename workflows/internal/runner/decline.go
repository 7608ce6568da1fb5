package runner

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
)

// Decline records [guard.Guard.Decline].
func Decline(ctx context.Context, g *guard.Guard, options guard.Options) *Log {
	log := NewLog()
	options.Record = log.Add
	log.finish(options.Follows.First.Workflow, g.Decline(ctx, options))
	return log
}
