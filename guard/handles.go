package guard

import (
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/worktime"
)

// Handles are the only means to start a program, open a connection or open a
// file. They reach what the effect described and nothing else, and are good
// until the function that got them returns.
type Handles struct {
	call    *call
	timer   *worktime.Deadline
	closers []io.Closer
	// told is when progress was last reported, in Unix nanoseconds.
	told atomic.Int64
}

// Reveal returns the bytes of text, whose secrets the effect must carry.
func (h *Handles) Reveal(text effect.Text) (string, error) {
	text, err := h.call.gate.lift(text)
	if err != nil {
		return "", err
	}
	if plain, ok := text.Literal(); ok {
		return plain, nil
	}
	carried := h.call.Secrets()
	for _, name := range text.Secrets() {
		if !slices.Contains(carried, name) {
			return "", h.undeclared("secret " + name)
		}
	}
	return text.Reveal(h.call.gate.vault)
}

// Progress tells of bytes moved, of a total that may be 0 for unknown, and restarts an idle timeout.
func (h *Handles) Progress(done, total int64) {
	const every = 100 * time.Millisecond
	if h.call.Idle && h.timer != nil {
		h.timer.Restart()
	}
	if now, last := time.Now().UnixNano(), h.told.Load(); now-last >= int64(every) && h.told.CompareAndSwap(last, now) && last > 0 {
		h.call.tell(Event{Kind: EventProgress, Done: done, Total: max(total, 0)})
	}
}

// undeclared stops a module that reaches past its own description.
func (h *Handles) undeclared(what string) error {
	fault := effect.Faultf(effect.KindRefused, "%s reached for %s, which its effect does not name", h.call.Call, what)
	return h.call.gate.stop(h.call.refuse(fault, "undeclared"))
}

func (h *Handles) close() {
	for _, c := range h.closers {
		c.Close()
	}
}
