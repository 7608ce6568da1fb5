// Package runner plans and runs a [Program] of any language behind the guard.
// Of wfa it imports guard, luart for its values, timing for its zones, and stores.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// Program is a workflow that has been read, and not yet run.
type Program interface {
	// Outline is all that the source tells without running.
	Outline() *Outline
	// Execute runs the very bytes that Outline gave for the seal. Effects reach the gate through ctx.
	Execute(ctx context.Context, env Env) (outputs luart.Value, err error)
}

// Outline describes a program.
type Outline struct {
	Header   Header
	Sources  []guard.Source
	Nodes    []effect.Node
	Problems []effect.Problem
	// MaxMemory is the memory limit of a run, or 0 for the default.
	MaxMemory int64
}

// Env is what a program runs with.
type Env struct {
	Inputs luart.Value
	Print  func(line string)
	// Seed starts its random numbers.
	Seed uint64
	// Report, unless it is nil, takes what the program can add to the run's log.
	Report func(Report) error
	// Ended, if set, must be told how the script ended while the functions that it made can still be called.
	Ended func(failure error)
}

// SkillFile is what a skill's file is called in the folder that names it.
const SkillFile = "SKILL.md"

// Target is a workflow's file.
type Target struct {
	// File is how the caller would name it, and Path is its canonical path.
	File, Path string
}

// Name is the workflow's name unless its header gives one.
func (t Target) Name() string {
	if filepath.Base(t.Path) == SkillFile {
		return filepath.Base(filepath.Dir(t.Path))
	}
	return strings.TrimSuffix(filepath.Base(t.Path), filepath.Ext(t.Path))
}

// Plan is a program with its inputs and the guard's reading of it.
type Plan struct {
	*guard.Plan

	Header Header

	program Program
	values  luart.Value
	// lacking is the error for an input that has no value.
	lacking error
}

// NewPlan reads the given inputs, whose paths start at dir, and has the guard judge the program.
func NewPlan(g *guard.Guard, target Target, program Program, given map[string]any, dir string) (*Plan, error) {
	outline := program.Outline()
	header := outline.Header
	p := &Plan{Header: header, program: program}
	var err error
	if p.values, err = header.Inputs.read(given, dir, filepath.Dir(target.Path), g.Home()); err != nil {
		return nil, err
	}
	p.lacking = header.Inputs.lacking(p.values)
	paths := header.Inputs.paths(p.values)
	if pattern := header.On.File; pattern != "" && paths[FileInput] == "" {
		folder, _ := doublestar.SplitPattern(pattern)
		paths[FileInput] = folder + "/*"
	}
	p.Plan, err = g.Plan(guard.Workflow{
		Name: cmp.Or(header.Name, target.Name()), Description: header.Description, File: target.File, Path: target.Path,
		Policy: header.policy(), Sources: outline.Sources, Outline: outline.Nodes, Problems: outline.Problems,
		Inputs: header.Inputs.describe(), Paths: paths,
	})
	if err != nil {
		return nil, header.locate(err)
	}
	return p, nil
}

// Values returns the program's table of inputs. The error is for a required one that has no value.
func (p *Plan) Values() (luart.Value, error) { return p.values, p.lacking }

// Lacking is the error for an input that has no value, or nil.
func (p *Plan) Lacking() error { return p.lacking }

// With plans the same program with other inputs.
func (p *Plan) With(g *guard.Guard, given map[string]any, dir string) (*Plan, error) {
	return NewPlan(g, Target{p.File, p.Path}, p.program, given, dir)
}

// Run runs a plan. What the script prints goes to printed, masked. The only error is [guard.ErrEdited].
func Run(ctx context.Context, g *guard.Guard, p *Plan, options guard.Options, printed func(line string)) (*Log, error) {
	inputs, err := encode(p.values)
	options.Inputs = inputs
	if err = cmp.Or(p.lacking, err); err != nil {
		return Abort(g, p.Workflow, p.Path, options, err), nil
	}
	log := NewLog()
	options.Record, options.Release, options.Written = log.Add, luart.Release, luart.Written
	var running atomic.Pointer[guard.Gate] // a program that is stuck never returns
	result, err := g.Run(ctx, p.Plan, options, func(ctx context.Context, gate *guard.Gate) (json.RawMessage, error) {
		log.Routes = &p.Header.Notify
		running.Store(gate)
		ctx, stop := luart.WithMemoryLimit(ctx, p.program.Outline().MaxMemory)
		defer stop()
		outputs, err := p.program.Execute(ctx, Env{
			Report: func(r Report) error { return log.keep(gate, r) },
			Inputs: p.values, Seed: gate.Seed(), Ended: gate.Unwind,
			Print: func(line string) {
				if !gate.Rewinding() {
					printed(gate.Print(line))
				}
			},
		})
		if err != nil || outputs.Kind() == luart.KindNil {
			return nil, err
		}
		text, err := luart.EncodeJSONContext(ctx, outputs, "")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, effect.Faultf(effect.KindData, "the workflow's return value: %v", err)
		}
		return json.RawMessage(text.String()), nil
	})
	if gate := running.Load(); gate != nil && gate.Wrapped() {
		log.mask(gate.Mask)
	}
	log.finish(p.Workflow, result)
	return log, err
}

// UndoFiles records [guard.Guard.UndoFiles].
func UndoFiles(ctx context.Context, g *guard.Guard, options guard.Options) *Log {
	log := NewLog()
	options.Record = log.Add
	log.finish(options.Follows.First.Workflow, g.UndoFiles(ctx, options))
	return log
}

// Abort records a run that could not start.
func Abort(g *guard.Guard, workflow, path string, options guard.Options, cause error) *Log {
	log := NewLog()
	options.Record = log.Add
	log.finish(workflow, g.Abort(workflow, path, options, cause))
	return log
}

// encode writes a value as JSON, with each secret as its name.
func encode(v luart.Value) (json.RawMessage, error) {
	text, err := luart.EncodeJSON(v, "")
	return json.RawMessage(text.String()), err
}
