package luart_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// stubborn is a VM whose functions take no notice of their context. They return when release is closed.
type stubborn struct {
	*luart.VM
	release chan struct{}
	// after counts the calls of within that came back from their function.
	after int
	kept  luart.Function
}

func newStubborn() *stubborn {
	s := &stubborn{release: make(chan struct{})}
	type withFunction struct {
		Fn luart.Function `arg:"fn"`
	}
	s.VM = luart.New(luart.Config{Modules: []luart.Module{{Funcs: []luart.Func{
		luart.Declare("compute", luart.Doc{}, func(context.Context, struct{}) (struct{}, error) {
			<-s.release
			return struct{}{}, nil
		}),
		luart.Declare("wait", luart.Doc{}, func(ctx context.Context, _ struct{}) (struct{}, error) {
			defer luart.Release(ctx)()
			<-s.release
			return struct{}{}, nil
		}),
		luart.Declare("keep", luart.Doc{}, func(_ context.Context, a withFunction) (struct{}, error) {
			s.kept = a.Fn
			return struct{}{}, nil
		}),
		luart.Declare("within", luart.Doc{Role: luart.RoleStep}, func(ctx context.Context, a withFunction) (struct{}, error) {
			ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, effect.Faultf(effect.KindTimeout, "the step timed out"))
			defer cancel()
			_, err := a.Fn.Call(ctx)
			s.after++
			return struct{}{}, err
		}),
	}}}})
	return s
}

func TestRunEndsWithoutAStuckCall(t *testing.T) {
	for script, want := range map[string]struct {
		message string
		by      time.Duration
	}{
		"compute()": {"the script took too long", time.Hour + 2*time.Second},
		"pcall(within, function() compute() end)": {"the step timed out", time.Minute + 5*time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			vm, start := newStubborn(), time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			_, err := vm.Run(ctx, source(script+" went_on = true"))
			if fault := asFault(t, err); fault.Kind != effect.KindTimeout || fault.Message != want.message || time.Since(start) > want.by {
				t.Errorf("%s: got %#v after %s", script, fault, time.Since(start))
			}
			if _, err := vm.Run(t.Context(), source("return 1")); err == nil || !strings.Contains(err.Error(), "could not be stopped") {
				t.Errorf("%s: a second run beside the stuck call gave %v", script, err)
			}
			close(vm.release)
			synctest.Wait()
			if results, err := vm.Run(t.Context(), source("return went_on == nil")); err != nil || !results[0].Truthy() || vm.after != 0 {
				t.Errorf("%s: the script went on, or the VM is lost: %v, %v, %d", script, results, err, vm.after)
			}
		})
	}
}

func TestStuckCallIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vm := newStubborn()
		defer close(vm.release)
		if _, err := vm.Run(t.Context(), source("keep(function()\n compute()\n end)")); err != nil {
			t.Fatal(err)
		}
		// An undo function is called like this, after its run.
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		_, err := vm.kept.Call(ctx)
		fault := asFault(t, err)
		if fault.Kind != effect.KindInterrupted || fault.Line != 2 || !slices.Equal(fault.Details, []string{"compute did not stop, so the run ended without waiting for it"}) {
			t.Errorf("got %#v", fault)
		}
	})
}

func TestAWaitingEffectIsLetFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vm, start := newStubborn(), time.Now()
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(effect.Faultf(effect.KindRefused, "no")) })
		time.AfterFunc(time.Minute, func() { close(vm.release) })
		_, err := vm.Run(ctx, source("wait()"))
		if asFault(t, err).Kind != effect.KindRefused || time.Since(start) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestDetach(t *testing.T) {
	if got, err := luart.Detach(t.Context(), func() int { return 7 }); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, release := errors.New("enough"), make(chan int)
	defer close(release)
	if _, err := luart.Detach(ctx, func() int { cancel(cause); return <-release }); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
