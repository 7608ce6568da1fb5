package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/stores"
)

type rewrite string

func (r rewrite) Effect() (effect.Effect, error) {
	return effect.Effect{Call: "rewrite", Files: []effect.File{{Access: effect.Write, Path: effect.Plain(string(r))}}}, nil
}

func (r rewrite) perform(_ context.Context, h *guard.Handles) (struct{}, error) {
	file, err := h.Create(string(r), 0o666)
	if err == nil {
		_, err = file.WriteString("a small file\n")
	}
	if err == nil {
		err = file.Commit()
	}
	return struct{}{}, err
}

// BenchmarkUndoCopies reports what keeping copies adds to rewriting 1,000 small files.
func BenchmarkUndoCopies(b *testing.B) {
	store, err := stores.Open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	g := New(store, Settings{Now: time.Now, UndoSize: 1 << 20})
	plan, err := g.Plan(plans.Workflow{Name: "w", Path: policy.RealPath(b.TempDir()) + "/w.lua", Sources: []plans.SourceFile{{Name: "w.lua"}}, Header: policy.Header{Writes: []string{"out/"}}})
	if err != nil {
		b.Fatal(err)
	}
	run := func(copies bool) time.Duration {
		started := time.Now()
		result, _ := g.Run(b.Context(), plan, Options{Seal: plan.Seal}, func(ctx context.Context, run *Run) (_ json.RawMessage, err error) {
			if !copies {
				run.Backups = nil
			}
			for i := 0; i < 1000 && err == nil; i++ {
				r := rewrite(fmt.Sprint("out/", i))
				_, err = guard.Do(ctx, r, r.perform)
			}
			return nil, err
		})
		if result.Fault != nil {
			b.Fatal(result.Fault)
		}
		return time.Since(started)
	}
	run(false)
	var with, without time.Duration
	for b.Loop() {
		with, without = with+run(true), without+run(false)
	}
	b.ReportMetric(100*(with-without).Seconds()/without.Seconds(), "%-added")
}
