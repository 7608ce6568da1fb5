package runner

import (
	"context"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
)

// About names the workflow and the run that ctx belongs to.
func About(ctx context.Context) (workflow, run string) {
	s, err := scopeOf(ctx)
	if err != nil {
		return "", ""
	}
	return s.run.plan.Workflow, s.run.id()
}

// Say shows text to whoever watches the run of ctx, and keeps it in the run's log.
func Say(ctx context.Context, text string) {
	if s, err := scopeOf(ctx); err == nil {
		s.run.emit(guard.Event{Kind: guard.EventNotice, Text: s.run.Print(text), Depth: s.depth()})
	}
}

// Warn tells whoever watches the run of ctx, once, of something that may be a mistake.
func Warn(ctx context.Context, text, hint string) {
	if s, err := scopeOf(ctx); err == nil {
		s.run.Warn(effect.PlaceOf(ctx).String()+": "+text, s.run.Mask(hint))
	}
}
