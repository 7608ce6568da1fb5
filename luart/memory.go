package luart

import (
	"context"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/luart/internal/limit"
)

// WithMemoryLimit returns a context that ends when the process's live heap has
// grown by more than so many bytes, or by 1 GiB if that is 0. A [VM] that runs
// under it shares that limit.
func WithMemoryLimit(parent context.Context, bytes int64) (ctx context.Context, stop func()) {
	return limit.NewMemory(bytes).Watch(parent)
}

// MemoryLimit returns the limit that ctx is under, in bytes.
func MemoryLimit(ctx context.Context) int { return limit.Bytes(ctx) }

// Reserve must be called before one step allocates so many bytes that noticing
// it afterwards would be too late. If they do not fit under the memory limit,
// it ends the run. The error is that, or any other reason why ctx has ended.
func Reserve(ctx context.Context, bytes int) error { return limit.Reserve(ctx, bytes) }

// reserve is [Reserve] for Lua's own functions and operators.
func reserve(l *lua.LState, bytes int) {
	if err := Reserve(l.Context(), bytes); err != nil {
		throw(limit.Stopped(err))
	}
}
