// Package limit holds a run to its memory limit, and says why a run was stopped.
//
// Of wfa it imports only guard/effect.
package limit

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	defaultMaxMemory = 1 << 30
	watchInterval    = 20 * time.Millisecond
	// SmallAllocation is the size below which measuring the heap would cost more than the allocation.
	SmallAllocation = 1 << 20
)

// Bytes returns the limit that ctx is under, in bytes.
func Bytes(ctx context.Context) int {
	if w := watchOf(ctx); w != nil {
		return int(w.limit.Bytes)
	}
	return defaultMaxMemory
}

// Reserve ends the run if so many more bytes do not fit under its limit. It returns why ctx has ended, if it has.
func Reserve(ctx context.Context, bytes int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if bytes < SmallAllocation {
		return nil
	}
	switch w := watchOf(ctx); {
	case w != nil && w.limit.exceeded(int64(bytes)):
		return w.end()
	case w == nil && bytes > defaultMaxMemory:
		return outOfMemory(defaultMaxMemory)
	}
	return nil
}

func outOfMemory(limit int64) error {
	return effect.Faultf(effect.KindLimit, "the script uses more than %d MiB of memory", limit>>20).
		Hintf("look for a loop that never ends, or read large data a piece at a time")
}

// Memory bounds the growth of the heap. Go cannot tell whose memory is
// whose, so it counts from the least that it has seen live.
type Memory struct {
	Bytes int64

	mu   sync.Mutex
	base int64 // -1 until the first look
}

// NewMemory returns a limit of so many bytes, or of 1 GiB if that is 0.
func NewMemory(bytes int64) *Memory {
	return &Memory{Bytes: cmp.Or(bytes, defaultMaxMemory), base: -1}
}

// memoryWatch holds one run to a limit.
type memoryWatch struct {
	limit  *Memory
	cancel context.CancelCauseFunc
}

type memoryWatchKey struct{}

func watchOf(ctx context.Context) *memoryWatch {
	w, _ := ctx.Value(memoryWatchKey{}).(*memoryWatch)
	return w
}

// Watched reports whether ctx is under a limit of its own.
func Watched(ctx context.Context) bool { return watchOf(ctx) != nil }

func (w *memoryWatch) end() error {
	fault := outOfMemory(w.limit.Bytes)
	w.cancel(fault)
	return fault
}

// Watch returns a context that ends at the limit. A run that is over within one interval pays only for a timer.
func (m *Memory) Watch(parent context.Context) (_ context.Context, stop func()) {
	if outer := watchOf(parent); outer != nil && outer.limit.Bytes == m.Bytes {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancelCause(parent)
	w := &memoryWatch{m, cancel}
	timer := time.AfterFunc(watchInterval, func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for !m.exceeded(0) {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
		_ = w.end() // the run learns it from its context
	})
	return context.WithValue(ctx, memoryWatchKey{}, w), func() {
		timer.Stop()
		cancel(nil)
	}
}

// exceeded reports whether the heap, with so many more bytes, is past the limit.
func (m *Memory) exceeded(more int64) bool {
	if more > m.Bytes {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	live, allocated := heapSize()
	if m.base < 0 || live < m.base {
		m.base = live
	}
	ceiling := m.base + m.Bytes
	if live > ceiling || allocated+more <= ceiling+ceiling/4 {
		return live > ceiling
	}
	// What is live is known only after a collection, and the next may be far off.
	runtime.GC()
	live, _ = heapSize()
	return live+more > ceiling
}

func heapSize() (live, allocated int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}

// Stopped turns the reason why a context ended into a fault.
func Stopped(cause error) *effect.Fault {
	if _, ok := errors.AsType[*effect.Fault](cause); !ok {
		if errors.Is(cause, context.DeadlineExceeded) {
			return effect.Faultf(effect.KindTimeout, "the script took too long")
		}
		if errors.Is(cause, context.Canceled) {
			return effect.Faultf(effect.KindInterrupted, "the script was interrupted")
		}
	}
	return effect.AsFault(cause, effect.KindInterrupted)
}
