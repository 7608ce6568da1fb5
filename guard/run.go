package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/backup"
	"github.com/workflow-automator/wfa/stores"
)

const defaultRunTimeout = time.Hour

// The files kept with a run.
const (
	// OutputFile holds what the run's programs and print wrote or, if that was too much, its start and its end.
	OutputFile = "output.log"
	// OutputsFile holds the workflow's return value as JSON.
	OutputsFile = "outputs.json"
	replayFile  = "replay"
	changesFile = "changes"
	// inputsFile holds inputs that the audit shows only in part.
	inputsFile = "inputs.json"
)

// Program runs a workflow's code. Its effects reach the gate through ctx.
type Program func(ctx context.Context, gate *Run) (outputs json.RawMessage, err error)

// Result is how a run ended.
type Result struct {
	// ID is empty if nothing could be recorded.
	ID string
	// Fault is nil after a success.
	Fault   *effect.Fault
	Outputs json.RawMessage
	// Review is set when a headless run was not admitted.
	Review *Review
	// Approval is the one that the run stood on or, if Approved is set, recorded.
	Approval *Approval
	Approved bool
}

// Run admits a planned workflow, runs program behind a gate, and records it
// all. The only error is [ErrEdited]; any other trouble is the result's fault.
func (g *Guard) Run(ctx context.Context, p *Plan, o Options, program Program) (Result, error) {
	if o.Follows != nil {
		if err := g.carryOver(p, &o); err != nil {
			return Result{Fault: effect.AsFault(err, effect.KindStorage)}, nil
		}
	}
	in, review, err := g.admit(ctx, p, o)
	if errors.Is(err, ErrEdited) {
		return Result{}, err
	}
	if err != nil {
		result := g.Abort(p.Workflow, p.Path, o, err)
		result.Review = review
		if review != nil && review.State == StateSupervised && result.ID != "" && !byEvent(o.Cause) {
			if err := g.parkUnwatched(p, result.ID, result.Fault); err != nil {
				result.Fault = effect.AsFault(err, effect.KindStorage)
			}
		}
		return result, nil
	}
	in.replays = o.Follows != nil
	return g.newRun(p, o, in).run(ctx, program), nil
}

// run takes an admitted run of any kind from its first record to its last.
func (g *Run) run(ctx context.Context, program Program) Result {
	defer g.endStateTurn()
	var decisions []string
	if g.replays {
		var err error
		decisions, err = g.prepare(ctx)
		defer g.past.close()
		if err != nil {
			return Result{Fault: g.maskFault(err)}
		}
	}
	if err := g.start(); err != nil {
		return Result{Fault: effect.AsFault(err, effect.KindStorage)}
	}
	if g.options.Follows != nil {
		if err := g.join(decisions); err != nil {
			return g.end(err, 0)
		}
	}
	if g.journal != nil && g.mode != ModeDry {
		g.temps.Sweep()
	}
	defer g.temps.Close()
	if g.options.Undo {
		g.undoing, g.rewinding, g.stepping = true, true, false
	} else if g.journal != nil && resumable(g.mode) {
		g.backups = backup.NewKeeper(g.guard.backups(g.id()), g.guard.settings.UndoSize)
		defer g.backups.Close()
	}

	ctx, done := g.cancellable(ctx)
	defer done()
	watch := g.clock.Start()
	outputs, err := g.execute(ctx, program)
	took := watch.Elapsed()
	if !g.options.Undo && g.mode != ModeRepl {
		outputs, err = g.conclude(ctx, outputs, err)
	}
	if failure := g.settleParking(err); failure != nil {
		g.warn("the list of waiting runs is out of date: "+failure.Error(), "")
	}
	g.keepUses(err == nil)
	result := g.end(err, took)
	result.Outputs, result.Approval, result.Approved = outputs, g.approval, g.recorded
	return result
}

// start writes the run's first record or, for a run that may need none, has the first effect do that.
func (g *Run) start() error {
	o := &g.options
	detail := Detail{Seal: g.plan.Seal, Inputs: o.Inputs, Seed: g.seed, Mode: g.mode, PATH: g.guard.settings.Getenv("PATH"), Undoes: o.Undo}
	if g.approval != nil {
		detail.ApprovedBy = g.approval.By
	}
	if o.Carried != nil {
		detail.Carried = o.Carried.Resume
	}
	if o.Follows != nil {
		detail.Follows, detail.PATH, o.Cause = g.origin(), "", causeResume+g.origin()
		if o.Undo {
			o.Cause = causeUndo + g.origin()
		}
	}
	switch g.keeping {
	case keepLoose:
		return nil
	case keepLazily:
		g.beforeEffect = sync.OnceFunc(func() { g.beginLate(detail) })
		return nil
	}
	err := g.begin(detail)
	if err == nil {
		g.emit(Event{Kind: EventRunStarted, Key: g.id(), Text: g.mode})
	}
	return err
}

// beginLate opens the journal of a run that is under way. If that fails, the run ends before its effect.
func (g *Run) beginLate(detail Detail) {
	early := g.records
	if err := g.begin(detail); err != nil {
		g.cancel(effect.AsFault(err, effect.KindStorage))
		return
	}
	for _, record := range early {
		_ = g.append(record, false) // a failure stops the run
	}
	g.records = nil
}

// conclude does what follows the script's end, which err may be the failure of.
func (g *Run) conclude(ctx context.Context, outputs json.RawMessage, err error) (json.RawMessage, error) {
	if g.closeStages(err); err != nil {
		return nil, err
	}
	if g.past != nil {
		g.tellOmitted()
	}
	if outputs, err = g.Keep(OutputsFile, outputs); err == nil {
		err = g.commitState(g.memory.changes.Values(), effect.Place{})
	}
	if g.endStateTurn(); err == nil && g.review != nil {
		err = g.graduate(ctx)
	}
	return outputs, err
}

// Abort records a run that could not start. One that follows another leaves no record, and so changes nothing for that.
func (g *Guard) Abort(workflow, path string, o Options, cause error) Result {
	gate := g.newRun(&Plan{Workflow: workflow, Path: path, judge: new(judge)}, o, admission{mode: modeOf(o)})
	if o.Follows != nil || gate.begin(Detail{Inputs: o.Inputs, PATH: g.settings.Getenv("PATH")}) != nil {
		return Result{Fault: effect.AsFault(cause, effect.KindScript)}
	}
	return gate.end(cause, 0)
}

// execute runs the program under the run's time limit, until it ends or the gate stops it.
func (g *Run) execute(ctx context.Context, program Program) (json.RawMessage, error) {
	ctx, done := g.limit(ctx)
	defer done()
	defer g.endWatch()
	defer g.release()

	if err := cmp.Or(g.confine(), g.preflight(ctx)); err != nil {
		return nil, err
	}
	outputs, err := g.runWatched(context.WithValue(ctx, scopeKey{}, &scope{gate: g}), program)
	if ctx.Err() != nil {
		if fault := ended(ctx); err == nil || effect.AsFault(err, effect.KindScript).Kind != fault.Kind {
			outputs, err = nil, fault
		}
	}
	if err == nil && g.past != nil {
		err = g.askStrayed(ctx, &scope{gate: g})
	}
	if g.Unwind(err); g.options.Undo {
		return nil, g.undoFailure
	} else if g.undoFailure != nil {
		g.warn("the undo did not finish: "+g.undoFailure.Error(), "try the rest again with: "+g.followUp())
	}
	return outputs, g.excuseDryRun(g.explainRepeat(err))
}

// Keep masks a JSON text, which may be nil, and writes it to a file of the run.
func (g *Run) Keep(file string, text json.RawMessage) (json.RawMessage, error) {
	if text == nil {
		return nil, nil
	}
	text = g.maskJSON(text)
	if g.journal == nil {
		return text, nil
	}
	f, err := g.journal.File(file)
	if err != nil {
		return nil, err
	}
	_, err = f.Write(text)
	return text, storageFault(cmp.Or(err, f.Close()))
}

// end writes the last record of the run.
func (g *Run) end(err error, took time.Duration) Result {
	err = cmp.Or(err, g.vault.settle())
	result := Result{ID: g.id()}
	last := stores.Record{Kind: stores.KindRunEnd, Status: stores.StatusSuccess, Duration: took}
	if err != nil {
		result.Fault = g.maskFault(err).Clipped()
		last.Status, last.Error = StatusOf(result.Fault), result.Fault.Error()
		last.Detail = Detail{Fault: result.Fault}.encode()
	}
	g.closeFiles()
	if err := g.writeLast(last); err != nil && result.Fault == nil {
		result.Fault = effect.AsFault(err, effect.KindStorage)
	}
	if result.Fault == nil && (g.undoing || len(g.undoers) == 0) {
		g.dropReplay()
	}
	return result
}

func (g *Run) writeLast(last stores.Record) error {
	switch g.keeping {
	case keepLoose:
		return nil
	case keepLazily: // its session closes the journal
		return g.write(last, (*stores.Journal).Append)
	}
	return g.write(last, (*stores.Journal).End)
}

func (g *Run) closeFiles() {
	if g.output != nil {
		g.output.Close()
	}
	if g.replay.file != nil {
		g.replay.close()
	}
}

// dropReplay removes what the run and its history kept for a replay, once nothing is left to resume or undo.
func (g *Run) dropReplay() {
	files := []*os.File{g.replay.file}
	if g.past != nil {
		files = append(files, g.past.files...)
	}
	for _, file := range files {
		if file != nil {
			os.Remove(file.Name())
			os.Remove(filepath.Dir(file.Name())) // if that was all
		}
	}
}

// keepUses notes which grants a run that stands on an approval has needed.
func (g *Run) keepUses(succeeded bool) {
	if g.approval == nil || g.journal == nil || g.mode == ModeDry || g.mode == ModeRepl {
		return
	}
	needed := slices.DeleteFunc(slices.Clone(g.approval.Grants), func(grant Grant) bool {
		_, used := g.holds(grant)
		return !used
	})
	g.guard.noteUses(g.plan.Path, needed, succeeded && g.options.Follows == nil)
}
