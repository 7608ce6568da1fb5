package main

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWrongWorkIsNotTimed(t *testing.T) {
	l := &lab{ctx: t.Context(), dir: t.TempDir()}
	right, silent := program("echo", "42"), program("true")
	homed := right
	homed.home = l.folder()
	for want, c := range map[string]trial{
		"exit status 1":  {floor: right, wfa: program("sh", "-c", "echo 42; exit 1")},
		"exit status 2":  {floor: right, wfa: right, peers: []command{program("sh", "-c", "exit 2")}},
		`wfa gave "41"`:  {floor: right, wfa: program("echo", "41")},
		"gave no result": {floor: silent, wfa: silent},
		"holds no run":   {floor: right, wfa: homed, effects: 1},
		"nothing came":   {floor: right, wfa: right, after: func() error { return errors.New("nothing came") }},
	} {
		if _, err := l.measure(c, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPeakLeavesOutTheParent(t *testing.T) {
	if gnuTime() == "" {
		if os.Getenv("CI") != "" {
			t.Fatal("GNU time is missing")
		}
		t.Skip("GNU time is missing")
	}
	l, ballast := &lab{ctx: t.Context(), dir: t.TempDir()}, bytes.Repeat([]byte{1}, 100<<20)
	small, err := l.peakMiB(trial{}, program("true"))
	large, err2 := l.peakMiB(trial{}, program("dd", "if=/dev/zero", "of=/dev/null", "bs=52428800", "count=1"))
	runtime.KeepAlive(ballast)
	if err != nil || err2 != nil || small <= 0 || small > 10 || large < 50 || large > 65 {
		t.Errorf("peaks of %g and %g MiB: %v, %v", small, large, err, err2)
	}
}

func TestVerdicts(t *testing.T) {
	target := trial{ratio: 2, mib: 30, effects: 5, changes: 5}
	floor := figure{median: median([]time.Duration{900, 90, 10, 110})}
	for want, f := range map[string]figures{
		"2 x met, 30 MiB met, syncs <= 5 met":                   {floor: floor, wfa: figure{median: 200, mib: 30}, syncs: 5},
		"2 x MISSED, 30 MiB MISSED, syncs <= 5 MISSED":          {floor: floor, wfa: figure{median: 201, mib: 30.1}, syncs: 6},
		"2 x met, 30 MiB not measured, syncs <= 5 not measured": {floor: floor, wfa: figure{median: 1}, syncs: -1},
	} {
		if got := verdicts(target, f); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestChoose(t *testing.T) {
	chosen, err := choose([]string{"1,9", "4-6"})
	if err != nil || !slices.EqualFunc(chosen, []int{1, 9, 4, 5, 6}, func(r row, n int) bool { return r.number == n }) {
		t.Errorf("chose %v: %v", chosen, err)
	}
	for _, bad := range []string{"0", "6-4", "-n", "99"} {
		if _, err := choose([]string{bad}); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
