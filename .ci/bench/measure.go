package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/stores"
)

const (
	leastRounds = 3
	// patience is how long a trial goes on once it has leastRounds.
	patience = 20 * time.Second
)

// trial is one line of the table.
type trial struct {
	name       string
	floor, wfa command
	peers      []command

	ratio float64 // the most that wfa's time may be, in floors; 0 for no target
	mib   float64 // the most memory that wfa may take; 0 for no target
	// effects is how many successful effects the audit must hold for a run of wfa, and changes
	// how many of them change something, which is the most syncs that the run may make.
	effects, changes int
	// alone leaves the programs that a contender starts out of its memory and its syncs.
	alone bool

	// agree checks wfa's output against the floor's. By default they must hold the same lines.
	agree func(floor, wfa string) error
	// after checks what a run of any contender did outside its process.
	after func() error
	// own measures a trial that is not a race of commands. Its syncs are not counted.
	own func(rounds int) (figures, error)
}

// figure is what one contender took. mib is 0 if it could not be measured.
type figure struct {
	label  string
	median time.Duration
	mib    float64
}

type figures struct {
	floor, wfa figure
	peers      []figure
	rounds     int
	syncs      int // -1 if they could not be counted
}

func (l *lab) measure(t trial, rounds int) (figures, error) {
	if t.own != nil {
		f, err := t.own(rounds)
		f.syncs = -1
		return f, err
	}
	contenders := append([]command{t.floor, t.wfa}, t.peers...)
	times := make([][]time.Duration, len(contenders))
	// Round 0 warms the caches and is not counted.
	for round, start := 0, time.Now(); round <= rounds && (round <= leastRounds || time.Since(start) < patience); round++ {
		took, err := l.round(t, contenders, round)
		if err != nil {
			return figures{}, err
		}
		for i := 0; round > 0 && i < len(took); i++ {
			times[i] = append(times[i], took[i])
		}
	}
	if err := checkAudit(t); err != nil {
		return figures{}, err
	}
	all := make([]figure, len(contenders))
	for i, c := range contenders {
		mib, err := l.peakMiB(t, c)
		if err != nil {
			return figures{}, err
		}
		all[i] = figure{c.label, median(times[i]), mib}
	}
	syncs, err := l.countSyncs(t)
	return figures{all[0], all[1], all[2:], len(times[0]), syncs}, err
}

// round runs each contender once. The order turns, so that none always follows the same other.
func (l *lab) round(t trial, contenders []command, turn int) ([]time.Duration, error) {
	took, outputs := make([]time.Duration, len(contenders)), make([]string, len(contenders))
	for n := range contenders {
		i := (n + turn) % len(contenders)
		var err error
		if outputs[i], took[i], err = l.attempt(t, contenders[i]); err != nil {
			return nil, err
		}
	}
	if t.agree != nil {
		return took, t.agree(outputs[0], outputs[1])
	}
	return took, sameLines(outputs[0], outputs[1])
}

func (l *lab) attempt(t trial, c command) (string, time.Duration, error) {
	out, took, err := l.execute(c)
	if t.after != nil {
		if wrong := t.after(); wrong != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", c.label, wrong))
		}
	}
	return out, took, err
}

func sameLines(floor, wfa string) error {
	switch {
	case floor == "":
		return errors.New("the floor gave no result")
	case !slices.Equal(slices.Sorted(strings.Lines(floor)), slices.Sorted(strings.Lines(wfa))):
		return fmt.Errorf("wfa gave %q, and the floor %q", tail(wfa), tail(floor))
	}
	return nil
}

// checkAudit holds that wfa's last run recorded the work that it was timed for.
func checkAudit(t trial) error {
	if t.effects == 0 {
		return nil
	}
	store, err := openStore(t.wfa)
	if err != nil {
		return err
	}
	defer store.Close()
	runs, err := store.Runs(stores.RunQuery{Limit: 1})
	if err != nil || len(runs) == 0 {
		return cmp.Or(err, errors.New("the audit holds no run"))
	}
	_, records, err := store.Run(runs[0].ID)
	records = slices.DeleteFunc(records, func(r stores.Record) bool { return r.Kind != stores.KindOutcome || r.Status != stores.StatusSuccess })
	if err == nil && len(records) != t.effects {
		return fmt.Errorf("the audit holds %d successful effects, not %d", len(records), t.effects)
	}
	return err
}

func openStore(c command) (*stores.Store, error) { return stores.Open(filepath.Join(c.home, "data")) }

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// gnuTime returns the name of GNU time, or "". The time of macOS lacks its options.
func gnuTime() string {
	switch {
	case installed("gtime"):
		return "gtime"
	case installed("time") && runtime.GOOS == "linux":
		return "time"
	}
	return ""
}

// peakMiB returns the peak resident memory of the largest process in one more run. A child's
// peak starts at that of the process it was forked from, so GNU time, which is tiny, starts it.
func (l *lab) peakMiB(t trial, c command) (float64, error) {
	if t.alone && runtime.GOOS == "linux" {
		return l.ownPeakMiB(t, c)
	} else if t.alone || gnuTime() == "" || c.call != nil {
		return 0, nil
	}
	report, err := l.observe(t, c, gnuTime(), "-f", "%M")
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(report), 64)
	return kib / 1024, err
}

// ownPeakMiB reads the kernel's high-water mark of one more run, until that ends.
func (l *lab) ownPeakMiB(t trial, c command) (peak float64, err error) {
	cmd := l.prepare(c)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return peak, cmp.Or(err, t.after())
		case <-time.After(time.Millisecond):
			_, mib, _ := usage(cmd.Process.Pid) // it fails as the process ends
			peak = max(peak, mib)
		}
	}
}

// countSyncs counts the syncs in one more run of wfa.
func (l *lab) countSyncs(t trial) (int, error) {
	if !installed("strace") || t.wfa.call != nil {
		return -1, nil
	}
	const calls = "fsync,fdatasync,msync,sync,syncfs,sync_file_range"
	follow := "--seccomp-bpf"
	if t.alone {
		follow = "--detach-on=execve"
	}
	report, err := l.observe(t, t.wfa, "strace", "-f", follow, "-qq", "-e", "signal=none", "-e", "trace="+calls)
	return len(regexp.MustCompile(`(?m)^\d+ +\w*sync\w*\(`).FindAllString(report, -1)), err
}

// observe runs c under a tool that writes its report to the file named by -o, and returns that.
func (l *lab) observe(t trial, c command, tool ...string) (string, error) {
	file := filepath.Join(l.dir, "report")
	if _, _, err := l.attempt(t, c.under(append(tool, "-o", file)...)); err != nil {
		return "", err
	}
	report, err := os.ReadFile(file)
	return string(report), err
}
