package guard

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

type replayProbe struct{}

func (replayProbe) Effect() (effect.Effect, error) { return effect.Effect{Call: "probe"}, nil }

func replayAnswer[R any](ctx context.Context, result R, err error) {
	_, _ = Do(ctx, replayProbe{}, func(context.Context, *Handles) (R, error) { return result, err })
}

func TestReplayDecodesBack(t *testing.T) {
	type answer struct {
		Code      int
		Body, Raw string
		Headers   map[string]string
	}
	store, err := stores.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	now, long := time.UnixMilli(1e12), strings.Repeat("\xff\x00long", 1e4)
	g := New(store, Settings{Now: func() time.Time { return now }})
	plan, err := g.Plan(Workflow{Name: "probe", Path: t.TempDir() + "/probe.lua", Sources: []Source{{Name: "probe.lua"}}})
	if err != nil {
		t.Fatal(err)
	}
	var masked []string
	run, _ := g.Run(t.Context(), plan, Options{Seal: plan.Seal}, func(ctx context.Context, _ *Run) (json.RawMessage, error) {
		replayAnswer(ctx, long, nil)
		replayAnswer(ctx, answer{200, long, "a made-up-token", map[string]string{"a": "made-up-token"}}, nil)
		_, _ = Wrap(ctx, "", "made-up-token")
		Now(ctx)
		return nil, Step(ctx, "s", StepOptions{}, func(ctx context.Context) error {
			replayAnswer(ctx, struct{}{}, nil)
			replayAnswer(ctx, (*answer)(nil), nil)
			replayAnswer(ctx, "lost", effect.Faultf(effect.KindFile, "no"))
			masked = []string{"made-up-token"}
			replayAnswer(ctx, masked, nil)
			return errors.New("the run fails")
		})
	})
	file, err := os.Open(store.RunFile(run.ID, replayFile))
	if err != nil {
		t.Fatal(err, run.Fault)
	}
	defer file.Close()
	entries, err := readReplay(file)
	entries = slices.DeleteFunc(entries, func(e *recalled) bool { return e.Kind == entryMask })
	if err != nil || len(entries) != 8 || entries[2].Kind != entryScrubbed || entries[3].Millis != now.UnixMilli() {
		t.Fatalf("got %d entries, %v", len(entries), err)
	}
	if masked[0] == "made-up-token" {
		t.Error("a result was not masked")
	}
	if entries[1].restore(new(answer)) {
		t.Error("a result in which a secret was overwritten counts as whole")
	}
	for at, want := range map[int]struct {
		key    string
		result any
	}{0: {"1", long}, 4: {"s/1", struct{}{}}, 5: {"s/2", (*answer)(nil)}, 6: {"s/3", ""}, 7: {"s/4", masked}} {
		e, got := entries[at], reflect.New(reflect.TypeOf(want.result))
		if !e.restore(got.Interface()) || e.Key != want.key || (e.Fault != nil) != (want.key == "s/3") || !reflect.DeepEqual(got.Elem().Interface(), want.result) {
			t.Fatalf("%s: got %+v, %.40v", want.key, e, got.Elem())
		}
	}
	if err := os.Truncate(file.Name(), entries[7].at+1); err != nil {
		t.Fatal(err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		t.Fatal(err)
	}
	if torn, err := readReplay(file); err != nil || len(torn) != 8 {
		t.Errorf("a torn file gave %d entries, %v", len(torn), err)
	}
}

func TestReplayDoesNotCopyTexts(t *testing.T) {
	r := replay{buffer: bufio.NewWriter(io.Discard)}
	r.encoder = gob.NewEncoder(r.buffer)
	result := struct{ Body string }{strings.Repeat("x", 32<<20)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := errors.Join(r.write(replayEntry{}, &result), r.write(replayEntry{}, &result.Body))
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 8<<20 {
		t.Errorf("allocated %d bytes: %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}

func TestReplayKeepsOnlySoManyLargeResults(t *testing.T) {
	var file bytes.Buffer
	r := replay{buffer: bufio.NewWriter(&file), kept: maxKept - smallResult}
	r.encoder = gob.NewEncoder(r.buffer)
	large, small := strings.Repeat("x", smallResult+1), "small"
	if err := errors.Join(r.write(replayEntry{}, &large), r.write(replayEntry{}, &small), r.flush()); err != nil {
		t.Fatal(err)
	}
	var first replayEntry
	if kept := file.String(); len(kept) > smallResult || !strings.HasSuffix(kept, small) || gob.NewDecoder(&file).Decode(&first) != nil || !first.Again {
		t.Errorf("kept %d bytes, starting with %+v", len(kept), first)
	}
}
