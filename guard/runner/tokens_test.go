package runner

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

type metered struct{}

func (metered) Effect() (effect.Effect, error) { return effect.Effect{Call: "ask", Metered: true}, nil }

// capped approves a workflow with a cap, and returns the means to have it make calls of 10 tokens.
func capped(t testing.TB, limit int64) (g *Guard, plan *plans.Plan, ask func(calls int) *effect.Fault) {
	store, err := stores.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	g = New(store, Settings{Now: time.Now, TTL: time.Hour})
	if plan, err = g.Plan(plans.Workflow{Name: "w", File: "w.lua", Path: t.TempDir() + "/w.lua", Sources: []plans.SourceFile{{Name: "w.lua"}}}); err == nil {
		_, _, err = g.Approve(t.Context(), plan, Terms{Seal: plan.Seal, Yes: true, MaxTokens: &limit}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return g, plan, func(calls int) *effect.Fault {
		result, _ := g.Run(t.Context(), plan, Options{}, func(ctx context.Context, _ *Run) (_ json.RawMessage, err error) {
			for ; calls > 0 && err == nil; calls-- {
				_, err = guard.Do(ctx, metered{}, func(_ context.Context, h *guard.Handles) (bool, error) { return true, h.Spend(guard.Tokens{Input: 10}) })
			}
			return nil, err
		})
		return result.Fault
	}
}

func TestTokensOfAllRunsAreCountedInTheStoredApproval(t *testing.T) {
	g, plan, ask := capped(t, 4010)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			if fault := ask(100); fault != nil {
				t.Error(fault)
			}
		})
	}
	runs.Wait()
	if a, err := documents.Get[approvals.Approval](g.store.Documents, documents.Approvals, plan.Path); err != nil || a.Tokens != 4000 {
		t.Errorf("the stored approval is %+v, %v", a, err)
	}
	if fault := ask(2); fault == nil || fault.Message != "w.lua has spent its budget of tokens (4010 of 4010)" {
		t.Errorf("past the cap: %v", fault)
	}
}

func BenchmarkCappedCall(b *testing.B) {
	_, _, ask := capped(b, 1<<60)
	b.ResetTimer()
	if fault := ask(b.N); fault != nil {
		b.Fatal(fault)
	}
}
