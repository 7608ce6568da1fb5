package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	// steepGrowth is how many times longer ten times the input must take to be marked.
	steepGrowth = 40
	// leastMarked is the time in ms below which a ratio is noise, as a script's clock counts whole ones.
	leastMarked = 50
	sweepRounds = 2
)

// caseTimes are milliseconds by the name of a case.
type caseTimes map[string]int

// keepLeast takes in another round. The least time is the one that the machine's other work disturbed least.
func (c caseTimes) keepLeast(round caseTimes) {
	for name, ms := range round {
		if before, ok := c[name]; !ok || ms < before {
			c[name] = ms
		}
	}
}

// functions times every Lua function at two sizes. It has no floor, so it prints a table of its own and gives no trials.
func functions(l *lab) []trial {
	s := l.newSweep()
	wfa := command{label: "wfa", argv: []string{l.wfa}, home: l.folder(), env: s.env}
	l.keep(os.WriteFile(filepath.Join(wfa.home, "config.toml"), []byte(s.config), 0o600))
	fmt.Printf("\n%-32s %10s %10s %7s\n", "Function", "ms", "ms at 10 x", "Ratio")
	for _, file := range s.workflows {
		l.approve(wfa, file)
		printGrowth(os.Stdout, func() (usual, tenfold caseTimes) { return l.timeCases(wfa, file, 1), l.timeCases(wfa, file, 10) })
	}
	printGrowth(os.Stdout, func() (usual, tenfold caseTimes) { return l.timeTests(wfa, s.tests) })
	return nil
}

func (l *lab) timeCases(wfa command, file string, scale int) caseTimes {
	var run struct{ Outputs caseTimes }
	out := l.output(wfa.with("run", file, "--headless", "--json", "-i", fmt.Sprint("scale=", scale)))
	l.keep(json.Unmarshal([]byte(out), &run))
	return run.Outputs
}

func (l *lab) timeTests(wfa command, file string) (usual, tenfold caseTimes) {
	var tests []struct{ Printed string }
	l.keep(json.Unmarshal([]byte(l.output(wfa.with("test", file, "--json"))), &tests))
	var printed bytes.Buffer
	for _, test := range tests {
		printed.WriteString(test.Printed)
	}
	lines := json.NewDecoder(&printed)
	l.keep(lines.Decode(&usual))
	l.keep(lines.Decode(&tenfold))
	return usual, tenfold
}

func printGrowth(w io.Writer, round func() (usual, tenfold caseTimes)) {
	usual, tenfold := caseTimes{}, caseTimes{}
	for range sweepRounds {
		small, large := round()
		usual.keepLeast(small)
		tenfold.keepLeast(large)
	}
	for _, name := range slices.Sorted(maps.Keys(tenfold)) {
		ratio, mark := float64(tenfold[name])/float64(max(usual[name], 1)), ""
		if ratio > steepGrowth && tenfold[name] > leastMarked {
			mark = "  STEEPER THAN LINEAR"
		}
		fmt.Fprintf(w, "%-32s %10d %10d %7.1f%s\n", name, usual[name], tenfold[name], ratio, mark)
	}
}
