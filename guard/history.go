package guard

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// History is a run with those that have resumed or undone it. Whoever holds it
// is alone in following it up, until Release or the end of the process.
type History struct {
	// First is the run that began it, and Last the latest that is no undo.
	First, Last stores.Run
	// Inputs are those of Last, masked, and PATH is that of First.
	Inputs json.RawMessage
	PATH   string

	runs []*pastRun
	// named is the run by which it was claimed.
	last, named *pastRun
	claim       *stores.Claim
}

type pastRun struct {
	stores.Run
	records []stores.Record
	// start is the detail of its first record, and fault that of its last.
	start Detail
	fault *effect.Fault
}

func detailOf(r stores.Record) (d Detail) {
	if r.Detail != nil {
		_ = json.Unmarshal(r.Detail, &d) // the record's own fields still tell the story
	}
	return d
}

func (g *Guard) pastRun(id string) (*pastRun, error) {
	head, records, err := g.store.Run(id)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || records[0].Kind != stores.KindRunStart {
		return nil, pruned(head.ID)
	}
	return &pastRun{Run: head, records: records, start: detailOf(records[0]), fault: detailOf(records[len(records)-1]).Fault}, nil
}

// Claim returns the history that a run belongs to. The id may be cut to a unique start or end.
func (g *Guard) Claim(id string) (*History, error) {
	named, err := g.pastRun(id)
	if err != nil {
		return nil, err
	}
	if named.Mode == ModeDry {
		return nil, effect.Faultf(effect.KindUsage, "run %s was a dry run, which changed nothing", named.ID)
	}
	origin := cmp.Or(named.start.Follows, named.ID)
	h := &History{named: named}
	if h.claim, err = g.store.Claim(origin); err != nil {
		return nil, err
	}
	if err = g.fill(h, origin, named); err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

func (g *Guard) fill(h *History, origin string, named *pastRun) error {
	followers, err := g.store.Followers(origin)
	if err != nil {
		return err
	}
	for _, id := range append([]string{origin}, followers...) {
		run := named
		if id != named.ID {
			if run, err = g.pastRun(id); err != nil {
				// A journal is lost to a power cut only if its run had changed nothing yet.
				if id != origin && effect.AsFault(err, effect.KindStorage).Kind == effect.KindUsage {
					continue
				}
				return err
			}
		}
		if run.Status == stores.StatusRunning {
			return effect.Faultf(effect.KindUsage, "run %s is still going", run.ID).Hintf("wait for it to end, or stop it")
		}
		if h.runs = append(h.runs, run); !run.start.Undoes {
			h.last = run
		}
	}
	if !slices.Contains(h.runs, named) && slices.ContainsFunc(named.records, func(r stores.Record) bool { return r.Kind == stores.KindIntent }) {
		return pruned(origin)
	}
	h.First, h.Last, h.Inputs, h.PATH = h.runs[0].Run, h.last.Run, h.last.start.Inputs, h.runs[0].start.PATH
	if whole, err := os.ReadFile(g.store.RunFile(h.Last.ID, inputsFile)); err == nil {
		h.Inputs = whole
	}
	return nil
}

// Release lets others follow the history up.
func (h *History) Release() { h.claim.Release() }

// Has reports whether a run is part of the history.
func (h *History) Has(id string) bool {
	return slices.ContainsFunc(h.runs, func(run *pastRun) bool { return run.ID == id })
}

// began reports whether any run of the history was admitted.
func (h *History) began() bool { return h.last.start.Seal != "" }

// resumable reports whether runs of a mode are real runs of a workflow's file.
func resumable(mode string) bool {
	return mode != ModeDry && mode != ModeRepl && mode != modeSystem && mode != ModeDirect
}

// Resumable says why the history cannot be resumed, if it cannot.
func (h *History) Resumable() error {
	anew := "start it anew with: wfa run " + quote(h.First.Path)
	for _, run := range h.runs {
		if run.start.Undoes || slices.ContainsFunc(run.records, func(r stores.Record) bool { return r.Kind == stores.KindUndo }) {
			return effect.Faultf(effect.KindUsage, "run %s has been undone", h.First.ID).Hintf("%s", anew)
		}
	}
	switch last := h.last; {
	case last.Status == stores.StatusSuccess:
		return effect.Faultf(effect.KindUsage, "run %s has succeeded, so nothing is left to resume", last.ID).Hintf("%s", anew)
	case !resumable(cmp.Or(last.start.Mode, last.Mode)):
		return effect.Faultf(effect.KindUsage, "run %s was no run of a workflow's file, so it cannot be resumed", last.ID)
	case !h.began() && (last.start.Inputs == nil || last.Status != stores.StatusWaiting):
		return effect.Faultf(effect.KindUsage, "run %s never started", last.ID).Hintf("%s", anew)
	case !h.began() && byEvent(last.Mode):
		return effect.Faultf(effect.KindUsage, "run %s never started, and its event is still in the queue", last.ID).Hintf("see what it waits for with: wfa pending")
	}
	return nil
}
