// Package worktime measures and limits time that leaves out the waits for a person. It imports nothing of wfa.
package worktime

import (
	"context"
	"sync"
	"time"
)

// Clock adds up the waits. The zero Clock is ready, and safe for concurrent use.
type Clock struct {
	mu    sync.Mutex
	past  time.Duration
	since time.Time // zero unless a question is open
}

// Pause stops the clock until resume. There is one pause at a time.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.past, c.since = c.past+time.Since(c.since), time.Time{}
	}
}

func (c *Clock) waited() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() {
		return c.past
	}
	return c.past + time.Since(c.since)
}

// Stopwatch measures working time.
type Stopwatch struct {
	clock   *Clock
	started time.Time
	waited  time.Duration
}

// Start returns a stopwatch that runs from now.
func (c *Clock) Start() Stopwatch { return Stopwatch{c, time.Now(), c.waited()} }

// Elapsed is the working time so far.
func (s Stopwatch) Elapsed() time.Duration {
	return time.Since(s.started) - (s.clock.waited() - s.waited)
}

// Deadline calls a function after an amount of working time.
type Deadline struct {
	mu      sync.Mutex
	watch   Stopwatch
	limit   time.Duration
	timer   *time.Timer
	stopped bool
	// onStop, if set, is called by Stop.
	onStop func()
}

// After calls due on a goroutine of its own after limit. The caller stops the deadline.
func (c *Clock) After(limit time.Duration, due func()) *Deadline {
	const recheck = 20 * time.Millisecond
	d := &Deadline{watch: c.Start(), limit: limit}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timer = time.AfterFunc(limit, func() {
		d.mu.Lock()
		left, stopped := d.limit-d.watch.Elapsed(), d.stopped
		if left > 0 && !stopped {
			d.timer.Reset(max(left, recheck))
		}
		if d.mu.Unlock(); left <= 0 && !stopped {
			due()
		}
	})
	return d
}

// WithTimeout returns a context that ends, with the error that cause makes, after limit. The caller stops the deadline.
func (c *Clock) WithTimeout(ctx context.Context, limit time.Duration, cause func() error) (context.Context, *Deadline) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := c.After(limit, func() { cancel(cause()) })
	d.onStop = func() { cancel(nil) }
	return ctx, d
}

// Used is how much of the limit has passed.
func (d *Deadline) Used() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.watch.Elapsed()
}

// Restart gives the whole limit again.
func (d *Deadline) Restart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watch = d.watch.clock.Start()
}

// Reset gives a new limit from now, also after the deadline was due.
func (d *Deadline) Reset(limit time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watch, d.limit = d.watch.clock.Start(), limit
	d.timer.Reset(limit)
}

// Stop frees the timer, and ends the context of [Clock.WithTimeout].
func (d *Deadline) Stop() {
	d.mu.Lock()
	d.stopped = true
	d.timer.Stop()
	if d.mu.Unlock(); d.onStop != nil {
		d.onStop()
	}
}
