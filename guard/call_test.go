package guard_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

func TestTheIntentIsRecordedBeforeTheEffect(t *testing.T) {
	r := newRig(t, setup{})
	must(t, r.do(onFiles(file(effect.Write, "out.txt")), func(_ context.Context, h *guard.Handles) error {
		equal(t, "audit during the effect", r.audit(), "intent")
		equal(t, "marked as a change", r.detail(r.last()).Changes, true)
		return h.Append("out.txt", "x")
	}))
	equal(t, "audit", r.audit(), "intent outcome:"+stores.StatusSuccess)
	equal(t, "key of the outcome", r.last().Key, r.records[0].Key)
	equal(t, "events", fmt.Sprint([]guard.EventKind{r.events[0].Kind, r.events[1].Kind}), "[effect started effect ended]")
}

func TestNoEffectHappensIfItsIntentCannotBeRecorded(t *testing.T) {
	r := newRig(t, setup{})
	r.intendErr = effect.Faultf(effect.KindStorage, "the disk is full")
	wantFault(t, r.do(line("true"), r.never), effect.KindStorage, "full")
}

func TestDoNeedsARunAndPlainData(t *testing.T) {
	r := newRig(t, setup{})
	perform := func(ctx context.Context, h *guard.Handles) ([]func(), error) { return nil, r.never(ctx, h) }
	wantFault(t, errOf(guard.Do(context.Background(), line("true"), perform)), effect.KindUsage, "within a run")
	wantFault(t, errOf(guard.Do(r.ctx, line("true"), perform)), effect.KindUsage, "plain data")
}

func TestARecalledCallGoesNoFurther(t *testing.T) {
	r := newRig(t, setup{stance: refuses})
	r.recall = func(c *guard.Call) bool {
		*c.Result.(*string) = "earlier"
		return true
	}
	got, err := guard.Do(r.ctx, line("true"), func(ctx context.Context, h *guard.Handles) (string, error) { return "", r.never(ctx, h) })
	must(t, err)
	equal(t, "result", got, "earlier")
	equal(t, "questions and records", len(r.asked)+len(r.records), 0)
}

func TestASkippedCallIsOnlyRecorded(t *testing.T) {
	r := newRig(t, setup{})
	r.vet = func(c *guard.Call) error {
		c.Skip = "dry run"
		return nil
	}
	must(t, r.do(line("true"), r.never))
	equal(t, "audit", r.audit(), "intent outcome:"+stores.StatusSkipped)
	equal(t, "note", r.detail(r.last()).Note, "dry run")
}

type answer struct{ Body string }

func (a answer) Note() string { return "said " + a.Body }

// strict takes every answer but "yes" for a failure.
type strict struct{ described }

func (strict) Verify(a answer) error {
	if a.Body != "yes" {
		return effect.Faultf(effect.KindCommand, "it said %s", a.Body)
	}
	return nil
}

func TestAResultIsVerifiedAndNoted(t *testing.T) {
	r := newRig(t, setup{})
	say := func(body string) error {
		return errOf(guard.Do(r.ctx, strict{line("true")}, func(context.Context, *guard.Handles) (answer, error) { return answer{body}, nil }))
	}
	must(t, say("yes"))
	equal(t, "note", r.detail(r.last()).Note, "said yes")
	equal(t, "marked as data", r.detail(r.last()).Data, true)
	wantFault(t, say("no"), effect.KindCommand, "it said no")
	equal(t, "status", r.last().Status, stores.StatusFailed)
	equal(t, "error", r.last().Error, "it said no")
}

func TestRetries(t *testing.T) {
	for name, row := range map[string]struct {
		fault        effect.Fault
		failures     int
		waits, error string
	}{
		"until it works":       {effect.Fault{Passing: true}, 1, "[1s]", ""},
		"until none are left":  {effect.Fault{Passing: true}, 9, "[1s 2s]", "(3 attempts)"},
		"not if permanent":     {effect.Fault{}, 9, "[]", "busy"},
		"tolerated at the end": {effect.Fault{Passing: true, Tolerated: true}, 9, "[1s 2s]", ""},
		"as the server asks":   {effect.Fault{Passing: true, RetryAfter: time.Minute}, 1, "[1m0s]", ""},
		"not after an hour":    {effect.Fault{Passing: true, RetryAfter: time.Hour}, 1, "[]", "waits at most"},
	} {
		t.Run(name, func(t *testing.T) {
			r, e, attempts := newRig(t, setup{}), line("true"), 0
			e.Waits = []time.Duration{time.Second, 2 * time.Second}
			row.fault.Kind, row.fault.Message = effect.KindHTTP, "busy"
			err := r.do(e, func(context.Context, *guard.Handles) error {
				if attempts++; attempts > row.failures {
					return nil
				}
				return &row.fault
			})
			if row.error == "" {
				must(t, err)
			} else {
				wantFault(t, err, effect.KindHTTP, row.error)
			}
			equal(t, "waits", fmt.Sprint(r.waits), row.waits)
			equal(t, "attempts", attempts, len(r.waits)+1)
			equal(t, "retry events", len(r.eventsOf(guard.EventRetry)), len(r.waits))
		})
	}
}

func TestACallEndsAtItsTimeout(t *testing.T) {
	for text, idle := range map[string]bool{"timed out after": false, "idle for": true} {
		r, e := newRig(t, setup{}), line("true")
		e.Timeout, e.Idle = 10*time.Millisecond, idle
		wantFault(t, r.do(e, func(ctx context.Context, h *guard.Handles) error {
			h.Progress(1, 0)
			<-ctx.Done()
			return context.Cause(ctx)
		}), effect.KindTimeout, text)
	}
}

func TestAnEffectOutlastsARefusalButNotACancel(t *testing.T) {
	r := newRig(t, setup{})
	err := r.do(line("true"), func(ctx context.Context, _ *guard.Handles) error {
		_ = r.Stop(effect.Faultf(effect.KindRefused, "another task was refused"))
		select {
		case <-ctx.Done():
			t.Error("the refusal ended the effect")
		case <-time.After(30 * time.Millisecond):
		}
		r.cancel()
		<-ctx.Done()
		return context.Cause(ctx)
	})
	wantFault(t, err, effect.KindCancelled, "")
	equal(t, "status", r.last().Status, stores.StatusCancelled)
}

func TestSpentTokensAreCountedAndRecorded(t *testing.T) {
	r, heard := newRig(t, setup{}), int64(0)
	r.vet = func(c *guard.Call) error {
		c.OnTokens = func(spent int64) error {
			heard += spent
			return nil
		}
		return nil
	}
	e := described{Call: "test.ask", Metered: true, Uses: []effect.Use{{Kind: "model", Name: effect.Plain("small")}}}
	must(t, r.do(e, func(_ context.Context, h *guard.Handles) error {
		return errors.Join(h.Spend(guard.Tokens{Input: 3, Output: 4}), h.Spend(guard.Tokens{Input: 1}))
	}))
	equal(t, "heard", heard, 8)
	equal(t, "recorded", r.detail(r.last()).Tokens, guard.Tokens{Input: 4, Output: 4})
}
