package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/workflow-automator/wfa/stores"
)

// scheduled approves n workflows of one step in a new home, and returns the command of its daemon.
func (l *lab) scheduled(n int, when func(i int) string) command {
	c := command{label: "wfa", argv: []string{l.wfa, "daemon"}, home: l.folder()}
	for i := 0; i < n && l.err == nil; i++ {
		l.approve(c, l.write(".lua", fmt.Sprintf("workflow { schedule = %q }\nshell.run{ %q }", when(i), doNothing())))
	}
	return c
}

// withDaemon calls work once the daemon watches n workflows, and returns how long that took.
func (l *lab) withDaemon(c command, n int, work func(pid int) error) (ready time.Duration, err error) {
	cmd := l.prepare(c)
	said, err := cmd.StderrPipe()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stopDaemon(cmd)) }()
	line, _ := bufio.NewReader(said).ReadString('\n')
	ready = time.Since(start)
	go io.Copy(io.Discard, said) //nolint:errcheck // it ends with the daemon
	if !strings.Contains(line, fmt.Sprintf("watching the schedules of %d ", n)) {
		return 0, fmt.Errorf("the daemon said %q", line)
	}
	return ready, work(cmd.Process.Pid)
}

func stopDaemon(cmd *exec.Cmd) error {
	return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

func (l *lab) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-l.ctx.Done():
	}
	return l.ctx.Err()
}

// farOff returns the ith of many schedules that are next due in about twelve hours.
func farOff(i int) string { return fmt.Sprintf("%d %d * * *", i%60, (time.Now().Hour()+12)%24) }

func idleDaemon(l *lab) []trial {
	const n, idle = 1000, 20 * time.Second
	daemon := l.scheduled(n, farOff)
	trials := []trial{{name: "1,000 schedules, until ready", ratio: 1, own: func(rounds int) (figures, error) {
		times := make([]time.Duration, rounds)
		for i := range times {
			var err error
			if times[i], err = l.withDaemon(daemon, n, func(int) error { return nil }); err != nil {
				return figures{}, err
			}
		}
		return figures{floor: figure{label: "budget", median: 95 * time.Millisecond}, wfa: figure{median: median(times)}, rounds: rounds}, nil
	}}}
	if runtime.GOOS != "linux" {
		return trials
	}
	return append(trials, trial{name: "1,000 schedules, CPU in 20 s idle", ratio: 1, mib: 41, own: func(int) (figures, error) {
		f := figures{floor: figure{label: "0.025%", median: idle / 4000}, rounds: 1}
		_, err := l.withDaemon(daemon, n, func(pid int) error {
			settled := l.sleep(2 * time.Second)
			before, _, err := usage(pid)
			waited := l.sleep(idle)
			after, mib, err2 := usage(pid)
			f.wfa = figure{median: after - before, mib: mib}
			return cmp.Or(settled, err, waited, err2)
		})
		return f, err
	}})
}

// usage returns the processor time and the peak memory of a live process, on Linux.
func usage(pid int) (cpu time.Duration, mib float64, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range threads {
		var ran time.Duration
		text, _ := os.ReadFile(file) // Sscan fails in its place
		if _, err := fmt.Sscan(string(text), &ran); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", file, err)
		}
		cpu += ran
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &mib); err != nil || cpu == 0 {
		return 0, 0, fmt.Errorf("/proc does not tell what process %d uses", pid)
	}
	return cpu, mib / 1024, nil
}

func dueJobs(l *lab) []trial {
	const crowd = 100
	floor := separateSteps(l, 1, 0, 0).wfa
	one := l.scheduled(1, func(int) string { return "every 1 second" })
	many := l.scheduled(crowd, func(int) string { return "in 1 second" })
	return []trial{
		{name: "from a slot to its command's end", ratio: 2, own: func(rounds int) (figures, error) { return l.slotDelay(one, floor, rounds) }},
		{name: "100 jobs due at once, all run", own: func(int) (figures, error) { return l.runCrowd(many, floor, crowd) }},
	}
}

// slotDelay times a job that is due on each second, and runs the floor between the slots.
func (l *lab) slotDelay(daemon, floor command, rounds int) (figures, error) {
	var floors, delays []time.Duration
	var first time.Time
	_, err := l.withDaemon(daemon, 1, func(int) error {
		// The slots before first are those that the daemon catches up with.
		first = time.Now().Truncate(time.Second).Add(2 * time.Second)
		for i := range rounds {
			err := l.sleep(time.Until(first.Add(time.Duration(i)*time.Second + time.Second/2)))
			_, took, failure := l.execute(floor)
			if floors = append(floors, took); err != nil || failure != nil {
				return cmp.Or(err, failure)
			}
		}
		return nil
	})
	ends, failure := commandEnds(daemon)
	if err != nil || failure != nil {
		return figures{}, cmp.Or(err, failure)
	}
	for _, end := range ends {
		if !end.Before(first) {
			delays = append(delays, end.Sub(first.Add(time.Duration(len(delays))*time.Second)))
		}
	}
	if len(delays) < rounds {
		return figures{}, fmt.Errorf("%d of %d slots ran", len(delays), rounds)
	}
	return figures{floor: figure{label: "row 1", median: median(floors)}, wfa: figure{median: median(delays[:rounds])}, rounds: rounds}, nil
}

// runCrowd starts a daemon that has n jobs due, and compares it with n runs in turn.
func (l *lab) runCrowd(daemon, floor command, n int) (figures, error) {
	f := figures{floor: figure{label: "row 1 in turn"}, rounds: 1}
	for range n {
		_, took, err := l.execute(floor)
		if f.floor.median += took; err != nil {
			return f, err
		}
	}
	start := time.Now()
	_, err := l.withDaemon(daemon, n, func(int) error {
		for {
			waited := l.sleep(time.Second)
			ends, err := commandEnds(daemon)
			switch {
			case err != nil || waited != nil:
				return cmp.Or(err, waited)
			case len(ends) == n:
				f.wfa.median = ends[n-1].Sub(start)
				return nil
			case time.Since(start) > time.Minute:
				return fmt.Errorf("%d jobs made %d runs", n, len(ends))
			}
		}
	})
	return f, err
}

// commandEnds returns, in order, when each successful effect in c's audit ended.
func commandEnds(c command) (ends []time.Time, err error) {
	store, err := openStore(c)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	for r, err := range store.Audit(stores.Query{}) {
		if err != nil {
			return nil, err
		}
		if r.Kind == stores.KindOutcome && r.Status == stores.StatusSuccess {
			ends = append(ends, r.Time)
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	return ends, nil
}
