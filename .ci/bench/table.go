package main

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
)

const layout = "%3s  %-36s %3s  %-26s %-15s %7s  %5s  %s\n"

func printHead(w io.Writer) {
	fmt.Fprintf(w, "Medians in ms of n rounds, with peak MiB in brackets; %s/%s, %d cores.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Fprintf(w, layout, "Row", "Work", "n", "Floor", "wfa", "Ratio", "Syncs", "Targets")
}

func printLine(w io.Writer, row int, t trial, f figures) {
	syncs := "-"
	if f.syncs >= 0 {
		syncs = strconv.Itoa(f.syncs)
	}
	fmt.Fprintf(w, layout, strconv.Itoa(row), t.name, strconv.Itoa(f.rounds), f.floor.label+" "+f.floor.String(),
		f.wfa, fmt.Sprintf("%.2f", f.wfa.over(f.floor)), syncs, verdicts(t, f))
	for _, peer := range f.peers {
		fmt.Fprintf(w, "%7speer %s: %s, %.2f x floor\n", "", peer.label, peer, peer.over(f.floor))
	}
}

func (f figure) over(floor figure) float64 { return float64(f.median) / float64(floor.median) }

func (f figure) String() string {
	text := fmt.Sprintf("%.1f", f.median.Seconds()*1000)
	if f.mib > 0 {
		text += fmt.Sprintf(" (%.0f)", f.mib)
	}
	return text
}

func verdicts(t trial, f figures) string {
	var all []string
	judge := func(target string, measured, met bool) {
		switch {
		case !measured:
			all = append(all, target+" not measured")
		case met:
			all = append(all, target+" met")
		default:
			all = append(all, target+" MISSED")
		}
	}
	if t.ratio > 0 {
		judge(fmt.Sprintf("%g x", t.ratio), true, f.wfa.over(f.floor) <= t.ratio)
	}
	if t.mib > 0 {
		judge(fmt.Sprintf("%g MiB", t.mib), f.wfa.mib > 0, f.wfa.mib <= t.mib)
	}
	if t.own == nil {
		judge(fmt.Sprintf("syncs <= %d", t.changes), f.syncs >= 0, f.syncs <= t.changes)
	}
	return strings.Join(all, ", ")
}

// printNotes names what was left out for want of a program.
func printNotes(w io.Writer) {
	fmt.Fprintln(w)
	for _, p := range peers() {
		if !installed(p.program) {
			fmt.Fprintf(w, "The peer %s is absent. Install it with: %s\n", p.program, p.install)
		}
	}
	if gnuTime() == "" {
		fmt.Fprintln(w, "Memory needs GNU time. Install it with: apt-get install time, or brew install gnu-time")
	}
	if !installed("strace") {
		fmt.Fprintln(w, "Counting syncs needs strace, on Linux. Install it with: apt-get install strace")
	}
	fmt.Fprintln(w, "For the cost of the language repairs, run: go test ./luart/internal/lua51 -run '^$' -bench Repairs")
}
