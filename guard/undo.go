package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// undoScope starts the keys of what undo functions do.
const undoScope = "$undo/"

// UndoFiles undoes o.Follows where that calls no step's function. It runs no
// code of the workflow, and so needs neither its file nor an approval.
func (g *Guard) UndoFiles(ctx context.Context, o Options) Result {
	first := o.Follows.First
	p, err := g.bare(first.Workflow, first.Path, filepath.Dir(first.Path), Policy{})
	if err != nil {
		return Result{Fault: effect.AsFault(err, effect.KindUsage)}
	}
	o.Undo = true
	return g.newRun(p, o, admission{mode: modeOf(o)}).run(ctx, func(context.Context, *Run) (json.RawMessage, error) { return nil, nil })
}

// Rewinding reports whether the script runs only to find its undo functions, so that what it prints is old news.
func (g *Run) Rewinding() bool { return g.rewinding }

// Unwind undoes what is to be undone, now that the script has ended with failure, which may
// be nil. A program whose steps have undo functions must call it while those can still run.
func (g *Run) Unwind(failure error) {
	if g.backstop.abandoned.Load() || g.unwound {
		return
	}
	g.unwound = true
	if g.script.Err() != nil {
		failure = ended(g.script)
	}
	var runs []*pastRun
	if h := g.options.Follows; h != nil {
		runs = h.runs
	}
	if !g.undoing {
		if !g.undoesOnFailure() || failure == nil || cutShort(effect.AsFault(failure, effect.KindScript)) {
			return
		}
		runs = append(slices.Clone(runs), &pastRun{Run: stores.Run{ID: g.id()}, records: g.records})
	}
	g.backups = nil
	committed := g.memory.stored
	if g.rewinding { // the script has gone through old commits again
		committed = nil
	}
	g.rewinding, g.undoing, g.stepping, g.memory = false, true, false, memory{stored: committed, turn: g.memory.turn}
	// The script's own context has ended with it, and its time may be up.
	ctx, done := g.limit(g.parent)
	defer done()
	list, lost, err := g.guard.reversals(runs, g.judge.dir)
	reverse := func(r Reversal) {
		if ctx.Err() == nil {
			err = cmp.Or(err, g.reverse(ctx, r, lost))
		}
	}
	var commands []Reversal
	for _, r := range list {
		switch {
		case r.hazard != nil:
			lost.pass(r, "", false)
		case r.command:
			commands = append(commands, r)
		default:
			reverse(r)
		}
	}
	// Only now does it show which commands the undo functions have run again.
	again := ranAgain(g.records)
	for _, r := range commands {
		if again[r.What] {
			r.What, r.Reason = "run "+r.What+" again, in a step's undo", ""
		}
		reverse(r)
	}
	if ctx.Err() != nil {
		err = ended(ctx)
	}
	g.undoFailure = cmp.Or(err, g.commitState(g.memory.changes.Values(), effect.Place{}))
}

func (g *Run) undoesOnFailure() bool {
	return g.judge.policy.UndoOnFailure && (g.journal != nil || g.mode == modeTest) && g.mode != ModeDry && g.mode != ModeRepl
}

// reverse does one reversal, and audits how that went.
func (g *Run) reverse(ctx context.Context, r Reversal, lost *losses) (err error) {
	record := stores.Record{Kind: stores.KindUndo, Key: r.id, Step: r.step, Summary: r.What, Status: stores.StatusSuccess, Error: r.Reason}
	switch undo, found := g.undoers[r.id]; {
	case r.change != nil:
		if record.Error = lost.forbids(r); record.Error == "" || g.options.Answers.Discard {
			record.Error = r.change.Reverse(&g.temps)
		}
	case found:
		top := &scope{gate: g, prefix: undoScope + r.id + "/"}
		err = Step(context.WithValue(effect.WithPlace(ctx, undo.place), scopeKey{}, top), "undo "+r.step, StepOptions{Timeout: undo.timeout}, undo.call)
	case r.step != "":
		err = effect.Faultf(effect.KindUsage, "the script no longer reaches step %q as the run did", r.step).
			Hintf("bring back the version that ran, and try again: %s", g.followUp())
	}
	if err != nil {
		record.Status, record.Error = stores.StatusFailed, g.maskFault(err).Message
	} else if record.Error != "" {
		record.Status = stores.StatusSkipped
	}
	lost.pass(r, record.Error, false)
	return cmp.Or(g.append(record, false), err)
}

// undoer is the undo function of a step that has succeeded.
type undoer struct {
	call    func(context.Context) error
	place   effect.Place
	timeout time.Duration
}
