package guard

import (
	"bytes"
	"cmp"
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// id is empty for a run that has no journal.
func (g *Run) id() string {
	if g.journal == nil {
		return ""
	}
	return g.journal.ID()
}

// Seed is what the run's random numbers must start from.
func (g *Run) Seed() uint64 { return g.seed }

func (g *Run) begin(detail Detail) error {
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
func (g *Run) write(r stores.Record, keep func(*stores.Journal, stores.Record) error) error {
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
func (g *Run) append(r stores.Record, durable bool) error {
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

func (g *Run) emit(e Event) {
	if g.options.Observe != nil && (!g.rewinding || e.Kind == EventWarning) {
		g.telling.Lock()
		defer g.telling.Unlock()
		g.options.Observe(e)
	}
}

// Print keeps a line that the script printed in the run's log, and returns it masked.
func (g *Run) Print(line string) string {
	line = g.Mask(line)
	_ = g.log([]byte(line+"\n"), nil) // a failure stops the run
	return line
}

// log appends masked output to the run's log and, if a call made it, shows it.
func (g *Run) log(data []byte, from *Call) (err error) {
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
		g.options.Observe(Event{Kind: EventOutput, Key: from.key, Place: from.place, Depth: from.Depth, Text: g.output.Name(), Data: data})
	}
	return nil
}

// recorder keeps what passes the gate in the run's journal and log.
type recorder struct{ run *Run }

func (r recorder) Intend(ctx context.Context, c *Call, intent stores.Record) error {
	g := r.run
	if err := g.flushReplay(); err != nil {
		return err
	}
	if c.Changing() {
		if err := g.announce(ctx); err != nil {
			return err
		}
	}
	own(c).begun = true
	return g.append(intent, c.Changing() && c.Skip == "")
}

func (r recorder) Append(record stores.Record) error { return r.run.append(record, false) }
func (r recorder) Log(data []byte, from *Call) error { return r.run.log(data, from) }
func (r recorder) Emit(e Event)                      { r.run.emit(e) }
