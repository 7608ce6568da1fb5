package luart

import (
	"cmp"
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	defaultMaxMemory = 1 << 30
	watchInterval    = 20 * time.Millisecond
	// smallAllocation is the size below which measuring the heap would cost more than the allocation.
	smallAllocation = 1 << 20
)

// WithMemoryLimit returns a context that ends when the process's live heap has
// grown by more than limit bytes, or by 1 GiB if that is 0. A [VM] that runs
// under it shares that limit.
func WithMemoryLimit(parent context.Context, limit int64) (ctx context.Context, stop func()) {
	return newMemoryLimit(limit).watch(parent)
}

// MemoryLimit returns the limit that ctx is under, in bytes.
func MemoryLimit(ctx context.Context) int {
	if w := watchOf(ctx); w != nil {
		return int(w.limit.bytes)
	}
	return defaultMaxMemory
}

// Reserve must be called before one step allocates so many bytes that noticing
// it afterwards would be too late. If they do not fit under the memory limit,
// it ends the run. The error is that, or any other reason why ctx has ended.
func Reserve(ctx context.Context, bytes int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if bytes < smallAllocation {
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

// reserve is [Reserve] for Lua's own functions and operators.
func reserve(l *lua.LState, bytes int) {
	if err := Reserve(l.Context(), bytes); err != nil {
		throw(stopped(err))
	}
}

func outOfMemory(limit int64) error {
	return effect.Faultf(effect.KindLimit, "the script uses more than %d MiB of memory", limit>>20).
		Hintf("look for a loop that never ends, or read large data a piece at a time")
}

// memoryLimit bounds the growth of the heap. Go cannot tell whose memory is
// whose, so it counts from the least that it has seen live.
type memoryLimit struct {
	bytes int64

	mu   sync.Mutex
	base int64 // -1 until the first look
}

func newMemoryLimit(bytes int64) *memoryLimit {
	return &memoryLimit{bytes: cmp.Or(bytes, defaultMaxMemory), base: -1}
}

// memoryWatch holds one run to a limit.
type memoryWatch struct {
	limit  *memoryLimit
	cancel context.CancelCauseFunc
}

type memoryWatchKey struct{}

func watchOf(ctx context.Context) *memoryWatch {
	w, _ := ctx.Value(memoryWatchKey{}).(*memoryWatch)
	return w
}

func (w *memoryWatch) end() error {
	fault := outOfMemory(w.limit.bytes)
	w.cancel(fault)
	return fault
}

// watch returns a context that ends at the limit. A run that is over within one interval pays only for a timer.
func (m *memoryLimit) watch(parent context.Context) (_ context.Context, stop func()) {
	if outer := watchOf(parent); outer != nil && outer.limit.bytes == m.bytes {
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
func (m *memoryLimit) exceeded(more int64) bool {
	if more > m.bytes {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	live, allocated := heapSize()
	if m.base < 0 || live < m.base {
		m.base = live
	}
	ceiling := m.base + m.bytes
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
