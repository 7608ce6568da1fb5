package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/stores"
)

func history(l *lab) []trial {
	const few, many = 300, 100_000
	fresh, short, long := separateSteps(l, 1, 0, 0), separateSteps(l, 1, 0, 0).wfa, separateSteps(l, 1, 0, 0).wfa
	now := time.Now()
	paths := numbered(1000, func(i int) string { return fmt.Sprintf("/home/user/flows/flow-%d.lua", i) })
	l.fillHistory(short, past{runs: few, every: time.Minute, paths: paths}, now, io.Discard)
	lines := l.generate(".jsonl", func(w io.Writer) { l.fillHistory(long, past{runs: many, every: time.Minute, paths: paths}, now, w) })
	floor := fresh.wfa.named("row 1")
	listsNewest := func(_, listing string) error {
		if newest := runID(now); !strings.Contains(listing, newest) {
			return fmt.Errorf("the listing lacks the newest run, %s: %q", newest, tail(listing))
		}
		return nil
	}
	// Only one of the oldest runs has this text, so that the search must read everything.
	const text = "/srv/data/99990/"
	// grep finds each command twice, since wfa lists an intent and its outcome as one.
	hits := func(output string) string {
		found := regexp.MustCompile(text+`\d`).FindAllString(output, -1)
		slices.Sort(found)
		return strings.Join(slices.Compact(found), " ")
	}
	return []trial{
		{name: "wfa runs, 300 runs", floor: floor, wfa: short.with("runs"), ratio: 2, agree: listsNewest},
		{name: "wfa runs, 100,000 runs", floor: floor, wfa: long.with("runs"), ratio: 4, agree: listsNewest},
		{
			name: "search a million records", floor: program("grep", text, lines), ratio: 8,
			wfa: long.with("audit", "--search", text, "--limit", "0", "--json"),
			agree: func(floor, wfa string) error {
				return sameLines(hits(floor), hits(wfa))
			},
		},
		{name: "one step, 100,000 runs", floor: floor, wfa: long, ratio: 1.2, effects: 1, changes: 1},
	}
}

// past describes a history of runs with ten records each, which the workflows at paths take in turn.
type past struct {
	runs      int
	every     time.Duration
	paths     []string
	failEvery int // 0 if none fails
}

// fillHistory gives c's home a past up to now, and writes the same records as JSON Lines.
func (l *lab) fillHistory(c command, p past, now time.Time, lines io.Writer) {
	store, err := openStore(c)
	if err != nil {
		l.keep(err)
		return
	}
	defer store.Close()
	encoder := json.NewEncoder(lines)
	var batch []stores.Record
	for age := p.runs - 1; age >= 0 && l.err == nil; age-- {
		batch = append(batch, p.run(age, now.Add(-time.Duration(age)*p.every))...)
		if age%1000 == 0 {
			for _, r := range batch {
				l.keep(encoder.Encode(r))
			}
			l.keep(store.Log(batch...))
			l.keep(l.ctx.Err())
			batch = batch[:0]
		}
	}
	l.keep(store.Fold())
}

// run returns the records of run n.
func (p past) run(n int, at time.Time) []stores.Record {
	path := p.paths[n%len(p.paths)]
	name := strings.TrimSuffix(filepath.Base(path), ".lua")
	base := stores.Record{Time: at, Run: runID(at), Workflow: name, Path: path}
	start, end := base, base
	start.Kind, start.Summary = stores.KindRunStart, "headless"
	end.Kind, end.Status = stores.KindRunEnd, stores.StatusSuccess
	records := []stores.Record{start}
	for step := range 4 {
		intent := base
		intent.Kind, intent.Call = stores.KindIntent, "shell.run"
		intent.Step, intent.Key, intent.Place = fmt.Sprint("Step ", step), fmt.Sprintf("step-%d/1/1", step), fmt.Sprintf("%s.lua:%d", name, step)
		intent.Summary = fmt.Sprintf("rsync -a /srv/data/%d/%d backup.example.com:/vault", n, step)
		outcome := intent
		outcome.Kind, outcome.Status, outcome.Detail = stores.KindOutcome, stores.StatusSuccess, json.RawMessage(`{"code":0}`)
		outcome.Duration = time.Duration(n) * time.Microsecond
		records = append(records, intent, outcome)
	}
	if last := &records[len(records)-1]; p.failEvery > 0 && n%p.failEvery == 1 {
		end.Status, end.Error = stores.StatusFailed, last.Place+": rsync exited with 12"
		last.Status, last.Error, last.Detail = end.Status, end.Error, json.RawMessage(`{"code":12}`)
	}
	return append(records, end)
}

// runID returns an id in the store's form: the milliseconds in base 32, then a short form.
func runID(at time.Time) string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [9]byte
	for i := range id {
		id[i] = digits[at.UnixMilli()>>(5*(len(id)-1-i))&31]
	}
	return string(id[:]) + "-" + string(id[2:8])
}
