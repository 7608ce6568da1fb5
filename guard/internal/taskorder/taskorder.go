// Package taskorder lets the parallel tasks of a resumed run go on in the order in which they did
// before. That gives them the same random numbers and shared variables. It imports nothing of wfa.
//
// A turn is one stretch of a task's code, from one wait to the next. While recorded turns are left, only
// one task is busy at a time. The next one is picked when none is busy, so a replay needs no timer to
// tell that a turn will never be asked for, and it cannot hang.
package taskorder

import "sync"

// Order is the recorded order of the turns in one outermost fork. A nil Order lets every task go on at once.
type Order struct {
	// missed is called for each turn that no task asks for.
	missed func()
	turns  []string
	known  map[string]bool

	mu   sync.Mutex
	next int
	// busy counts the tasks that are neither waiting nor finished.
	busy    int
	waiting map[string]waiter
	over    bool
}

type waiter struct {
	excused func() bool
	wake    chan bool
}

// New returns an empty order. The task that starts the fork counts as busy.
func New(missed func()) *Order {
	return &Order{missed: missed, known: map[string]bool{}, busy: 1, waiting: map[string]waiter{}}
}

// Add appends a turn. All turns are added before the first task starts.
func (o *Order) Add(key string) { o.turns, o.known[key] = append(o.turns, key), true }

// Expects reports whether the turn is among those that are being replayed.
func (o *Order) Expects(key string) bool { return o.Replaying() && o.known[key] }

// Replaying reports whether tasks still have to wait for their turns.
func (o *Order) Replaying() bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.over
}

// Enter counts n more busy tasks.
func (o *Order) Enter(n int) {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.busy += n
	}
}

// Leave tells that a busy task has finished.
func (o *Order) Leave() {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.rest()
	}
}

// Wait blocks until it is the turn of key, and then reports true. If that turn was not recorded, it reports
// false once the last recorded turn is over, or sooner if excused says that the task will run no more code.
// excused is called only while no task is busy.
func (o *Order) Wait(key string, excused func() bool) (recorded bool) {
	if o == nil {
		return false
	}
	o.mu.Lock()
	if o.over {
		o.mu.Unlock()
		return false
	}
	w := waiter{excused, make(chan bool, 1)}
	o.waiting[key] = w
	o.rest()
	o.mu.Unlock()
	return <-w.wake
}

// rest counts one task less as busy. If that was the last one, it picks who goes on.
func (o *Order) rest() {
	if o.busy--; o.busy > 0 || o.over {
		return
	}
	for first := o.next; o.next < len(o.turns); o.next++ {
		key := o.turns[o.next]
		if _, there := o.waiting[key]; there {
			o.next++
			o.wake(key, true)
			return
		}
		// The turn may be that of a task which first waits for excused ones to end.
		if o.next == first && o.wakeExcused() {
			return
		}
		o.missed()
	}
	o.over = true
	for key := range o.waiting {
		o.wake(key, false)
	}
}

func (o *Order) wakeExcused() bool {
	var keys []string
	for key, w := range o.waiting {
		if w.excused() {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		o.wake(key, false)
	}
	return keys != nil
}

func (o *Order) wake(key string, recorded bool) {
	o.busy++
	o.waiting[key].wake <- recorded
	delete(o.waiting, key)
}
