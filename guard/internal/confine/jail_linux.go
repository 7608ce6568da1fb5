package confine

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Jail starts children under one policy. It serves any number of commands at once.
type Jail struct {
	policy Policy
	kernel kernel
	// installed is what the policy's programs need.
	installed []string

	mu     sync.Mutex
	cell   *cell
	active int
	blanks []blank
	// parked are the blanks that wait in the spare folder, each under its index.
	parked []blank
	closed bool
}

// cell is a confined thread. Its rules name files and not paths, so a new cell
// takes over when a path of the policy comes to mean another file.
type cell struct {
	rules *ruleset
	calls chan func()
	// users counts the jail and the commands, whose programs would die with the thread.
	users int
}

// New returns a jail for the policy, which enforces what [Support] reports.
// It touches no file until the first command.
func New(policy Policy) (*Jail, error) {
	if err := checkPaths(policy); err != nil {
		return nil, err
	}
	return &Jail{policy: policy, kernel: probe(), installed: installed(policy.Programs)}, nil
}

// Enter calls start on a confined thread, whose children inherit its
// confinement. The thread lives at least until leave is called.
func (j *Jail) Enter(start func()) (leave func(), err error) {
	c, err := j.acquire()
	if err != nil {
		return nil, effect.AsFault(err, effect.KindRefused)
	}
	done := make(chan struct{})
	c.calls <- func() {
		defer close(done)
		start()
	}
	<-done
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		c.release()
		j.active--
		j.tidy()
	}, nil
}

// Close frees the jail once the commands in it have left.
func (j *Jail) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.retire()
	if j.policy.Spare != "" {
		_ = os.RemoveAll(j.policy.Spare)
	}
}

func (j *Jail) acquire() (*cell, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil, effect.Faultf(effect.KindInterrupted, "the run is over, and starts no more programs")
	}
	j.unpark()
	if j.cell == nil || j.cell.rules.stale() {
		j.retire()
		if err := j.build(); err != nil {
			j.tidy()
			return nil, effect.Faultf(effect.KindRefused, "cannot confine child programs: %v", err).
				Advise(effect.Remedy{Do: effect.DoDiagnose})
		}
	}
	j.cell.users++
	j.active++
	return j.cell, nil
}

func (j *Jail) build() error {
	if j.kernel.landlock > 0 {
		j.blanks = append(j.blanks, createMissing(j.policy)...)
	}
	rules, err := newRuleset(j.kernel.landlock, j.policy, j.installed)
	if err != nil {
		return err
	}
	c := &cell{rules: rules, calls: make(chan func()), users: 1}
	ready := make(chan error)
	go c.serve(func() error { return j.kernel.restrictThread(rules, j.policy.Network) }, ready, func() {})
	if err := <-ready; err != nil {
		c.release()
		return err
	}
	j.cell = c
	return nil
}

func (j *Jail) retire() {
	if j.cell != nil {
		j.cell.release()
		j.cell = nil
	}
}

// tidy takes the unused blanks away when no command runs. Parking one spares the next command a new cell.
func (j *Jail) tidy() {
	if j.active == 0 {
		for _, b := range j.blanks {
			if !j.closed && os.MkdirAll(j.policy.Spare, 0o700) == nil && b.move(j.berth(len(j.parked))) {
				j.parked = append(j.parked, b)
			} else {
				b.removeIfUnused()
			}
		}
		j.blanks = nil
	}
}

func (j *Jail) unpark() {
	for i, b := range j.parked {
		if !behindLink(string(b)) && j.berth(i).move(b) {
			j.blanks = append(j.blanks, b)
		} else {
			_ = os.Remove(string(j.berth(i)))
		}
	}
	j.parked = nil
}

func (j *Jail) berth(i int) blank { return blank(filepath.Join(j.policy.Spare, strconv.Itoa(i))) }

// serve confines a thread and makes the cell's calls on it. The thread is
// never unlocked, so it ends with the goroutine and runs nothing else.
func (c *cell) serve(restrict func() error, ready chan<- error, locked func()) {
	runtime.LockOSThread()
	locked()
	if unix.Gettid() == unix.Getpid() {
		// The main thread never ends, and stands for the whole process in the
		// kernel's checks. It is held until another one is taken.
		taken := make(chan struct{})
		go c.serve(restrict, ready, func() { close(taken) })
		<-taken
		runtime.UnlockOSThread()
		return
	}
	ready <- restrict()
	for call := range c.calls {
		call()
	}
}

func (c *cell) release() {
	if c.users--; c.users == 0 {
		close(c.calls)
		c.rules.close()
	}
}
