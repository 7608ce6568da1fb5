package runner

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/workflow-automator/wfa/guard/replay"
)

// Fork describes tasks that run side by side.
type Fork struct {
	// Count is the number of tasks, and Limit how many of them may be under way at once.
	Count, Limit int
	// Task runs task i, counting from 0. Its effects get the same keys in whatever order the tasks run.
	Task func(ctx context.Context, i int) error
	// Acquire gives a new goroutine the interpreter, which it holds except while it waits in the gate.
	// Release lets go of it while the task that forked waits for the others.
	Acquire, Release func(context.Context) (undo func())
}

// Run runs the tasks. After a failure no further task starts, and those under way finish.
// The error is that of the earliest task that failed.
func (f Fork) Run(ctx context.Context) error {
	s, err := scopeOf(ctx)
	if err != nil {
		return err
	}
	run, key, order := s.run, s.next("$map"), s.order
	if !s.task && run.past != nil {
		order = run.past.Orders[key]
	}
	// The interpreter's lock guards these.
	failures, next, failed := make([]error, f.Count), 0, false
	working := max(1, min(f.Limit, f.Count))
	work := func() {
		defer f.Acquire(ctx)()
		for next < f.Count && !failed {
			i := next
			next++
			task := s.child(key + "[" + strconv.Itoa(i+1) + "]")
			task.task, task.order = true, order
			ctx := context.WithValue(ctx, scopeKey{}, task)
			if task.passTurn(ctx, task.nextTurn(), func() bool { return failed }); failed {
				break
			}
			if failures[i] = f.Task(ctx, i); failures[i] != nil {
				failed = true
				task.noteFailure(ctx, failures[i])
			}
		}
		if working--; working > 0 { // the last worker hands over to the task that forked
			order.Leave()
		}
	}
	var workers sync.WaitGroup
	order.Enter(working - 1)
	for range working {
		workers.Go(work)
	}
	reacquire := f.Release(ctx)
	workers.Wait()
	if reacquire(); !s.task {
		order.Leave()
	}
	s.passTurn(ctx, s.nextTurn(), nil)
	return cmp.Or(failures...)
}

// noteFailure records what ended a task, so that a resumed run can try that again.
func (s *scope) noteFailure(ctx context.Context, failure error) {
	if run := s.run; ctx.Err() == nil && run.past.Kept(s.prefix) == nil {
		_ = run.remember(replay.Entry{Kind: replay.EntryTask, Key: s.prefix, Fault: run.MaskFault(failure)}, nil) // a failure stops the run
	}
}

// taskOf returns the scope of the innermost task that key lies in, or "".
func taskOf(key string) string {
	at := strings.LastIndex(key, "$map")
	if at < 0 {
		return ""
	}
	return key[:at+strings.IndexByte(key[at:], '/')+1]
}
