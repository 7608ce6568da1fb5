package runner

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/stores"
)

type addLine struct{}

func (addLine) Effect() (effect.Effect, error) {
	return effect.Effect{Call: "add", Files: []effect.File{{Access: effect.Write, Path: effect.Plain("out.txt")}}}, nil
}

func TestAWorkflowWhoseIdentityIsNoPathRunsAndIsUndoneInItsFolder(t *testing.T) {
	store, err := stores.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	g, dir := New(store, Settings{Now: time.Now, TTL: time.Hour, UndoSize: 1 << 20}), policy.RealPath(t.TempDir())
	plan, err := g.Plan(plans.Workflow{Name: "w", Path: "memory:w", Dir: dir, Header: policy.Header{Writes: []string{"out.txt"}}, Sources: []plans.SourceFile{{Name: "w.lua"}}})
	if err != nil {
		t.Fatal(err)
	}
	if a, _, err := g.Approve(t.Context(), plan, Terms{Seal: plan.Seal, Yes: true}, nil); err != nil || a.Dir != dir {
		t.Fatalf("the approval is %+v, %v", a, err)
	}
	result, _ := g.Run(t.Context(), plan, Options{}, func(ctx context.Context, _ *Run) (json.RawMessage, error) {
		_, err := guard.Do(ctx, addLine{}, func(_ context.Context, h *guard.Handles) (bool, error) { return true, h.Append("out.txt", "a") })
		return nil, err
	})
	if _, err := os.Stat(filepath.Join(dir, "out.txt")); result.Fault != nil || err != nil {
		t.Fatal(result.Fault, err)
	}
	history, err := g.Claim(result.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer history.Release()
	if history.Dir() != dir {
		t.Errorf("the history is in %s", history.Dir())
	}
	undone := g.UndoFiles(t.Context(), Options{Follows: history, Undo: true})
	if _, err := os.Stat(filepath.Join(dir, "out.txt")); undone.Fault != nil || !os.IsNotExist(err) {
		t.Errorf("after the undo: %v, %v", undone.Fault, err)
	}
}
