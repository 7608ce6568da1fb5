package guard

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// id is empty for a run that has no journal.
func (g *Gate) id() string {
	if g.journal == nil {
		return ""
	}
	return g.journal.ID()
}

// Seed is what the run's random numbers must start from.
func (g *Gate) Seed() uint64 { return g.seed }

func (g *Gate) begin(detail Detail) error {
	start := stores.Record{
		Time: g.guard.settings.Now(), Kind: stores.KindRunStart, Workflow: g.plan.Workflow, Path: g.plan.Path,
		Actor: g.guard.Actor(), Summary: cmp.Or(g.options.Cause, g.mode), Status: stores.StatusRunning,
	}
	detail.Inputs = g.maskJSON(detail.Inputs)
	inputs := detail.Inputs
	detail.Inputs = withoutCredentials(inputs)
	detail.Due = g.options.Due
	start.Detail = detail.encode()
	if g.keeping != keepNothing {
		var err error
		if g.journal, err = g.guard.store.Begin(start); err != nil {
			return err
		}
	}
	if len(inputs) > 0 && !bytes.Equal(inputs, detail.Inputs) { // a resume needs them whole
		if _, err := g.Keep(inputsFile, inputs); err != nil {
			return err
		}
	}
	start.Run = g.id()
	return g.write(start, func(*stores.Journal, stores.Record) error { return nil })
}

// write masks a record, stores it through keep, and hands it to whoever follows the run.
func (g *Gate) write(r stores.Record, keep func(*stores.Journal, stores.Record) error) error {
	if r.Time.IsZero() {
		r.Time = g.guard.settings.Now()
	}
	r.Summary, r.Step, r.Error, r.Site = g.forRecord(r.Summary), g.forRecord(r.Step), effect.Clip(g.forRecord(r.Error)), g.Mask(r.Site)
	r.Detail = withoutCredentials(g.maskJSON(r.Detail))
	if g.options.Undo || g.undoesOnFailure() || g.keeping == keepLazily && g.journal == nil {
		g.mu.Lock()
		g.records = append(g.records, r)
		g.mu.Unlock()
	}
	var err error
	if g.journal != nil {
		err = keep(g.journal, r)
	} else if g.keeping == keepLoose {
		if r.Workflow, r.Path, r.Actor = g.plan.Workflow, g.plan.Path, systemActor; g.mode != modeSystem {
			r.Actor = g.guard.Actor()
		}
		err = g.guard.store.Log(r)
	}
	if g.options.Record != nil && (err == nil || r.Kind == stores.KindRunEnd) {
		g.telling.Lock()
		defer g.telling.Unlock()
		g.options.Record(r)
	}
	return err
}

// append adds a record, durably if asked. A run that cannot keep its records ends.
func (g *Gate) append(r stores.Record, durable bool) error {
	if g.rewinding && (r.Kind == stores.KindStep || r.Kind == stores.KindReplay || r.Kind == stores.KindBranch) {
		return nil
	}
	err := g.write(r, (*stores.Journal).Append)
	if err == nil && durable && g.journal != nil {
		err = g.journal.Sync()
	}
	if err != nil {
		return g.stop(effect.AsFault(err, effect.KindStorage))
	}
	return nil
}

func (g *Gate) emit(e Event) {
	if g.options.Observe != nil && (!g.rewinding || e.Kind == EventWarning) {
		g.telling.Lock()
		defer g.telling.Unlock()
		g.options.Observe(e)
	}
}

// warn tells of something once.
func (g *Gate) warn(text, hint string) {
	g.mu.Lock()
	known := g.warned[text]
	g.warned[text] = true
	g.mu.Unlock()
	if !known {
		g.emit(Event{Kind: EventWarning, Text: g.Mask(text), Note: hint})
	}
}

// Print keeps a line that the script printed in the run's log, and returns it masked.
func (g *Gate) Print(line string) string {
	line = g.Mask(line)
	_ = g.log([]byte(line+"\n"), nil) // a failure stops the run
	return line
}

// log appends masked output to the run's log and, if a call made it, shows it.
func (g *Gate) log(data []byte, from *call) (err error) {
	if g.journal == nil {
		return nil
	}
	g.telling.Lock()
	defer g.telling.Unlock()
	if g.output == nil {
		g.output, err = g.journal.File(OutputFile)
	}
	if err == nil {
		err = g.logCap.Append(g.output, g.guard.settings.outputLimit(), data)
	}
	if err != nil {
		return g.stop(storageFault(err))
	}
	if from != nil && g.options.Observe != nil {
		g.options.Observe(Event{Kind: EventOutput, Key: from.key, Place: from.place, Depth: from.scope.depth(), Text: g.output.Name(), Data: data})
	}
	return nil
}

func storageFault(err error) error {
	if _, ok := errors.AsType[*effect.Fault](err); ok || err == nil {
		return err
	}
	return effect.Faultf(effect.KindStorage, "cannot keep the run's records: %v", plainError(err)).
		Hintf("see what takes the room with: wfa data show")
}

// plainError drops the operation and path from an error of the file system.
func plainError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
