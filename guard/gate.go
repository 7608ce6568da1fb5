package guard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/backup"
	"github.com/workflow-automator/wfa/guard/internal/confine"
	"github.com/workflow-automator/wfa/guard/internal/mask"
	"github.com/workflow-automator/wfa/guard/internal/runlog"
	"github.com/workflow-automator/wfa/guard/internal/safefile"
	"github.com/workflow-automator/wfa/guard/internal/worktime"
	"github.com/workflow-automator/wfa/stores"
)

// Gate is the way out of the process for one run.
type Gate struct {
	guard   *Guard
	plan    *Plan
	options Options
	admission
	judge   *judge
	journal *stores.Journal
	seed    uint64
	masker  mask.Masker
	vault   *vault
	listed  *grantSet
	jail    *confine.Jail
	clock   worktime.Clock
	network network
	browser browserState
	// beforeEffect is called whenever the program is about to wait.
	beforeEffect func()

	// alive ends when the run is cancelled or out of time. cancel ends only the
	// script, so that effects under way can finish after a refusal.
	alive  context.Context
	cancel context.CancelCauseFunc
	// script is the context that cancel ends, and parent the caller's.
	script, parent context.Context

	// past is set if the run resumes or undoes others.
	past    *past
	backups *backup.Keeper
	temps   safefile.Temps
	// undoing is set in a run that undoes, and rewinding while its script runs to find the undo functions.
	undoing, rewinding, unwound bool
	undoFailure                 error

	// asking is held for a whole decision, so that parallel tasks ask once.
	asking sync.Mutex
	// allowed remembers what a person let through for this run alone.
	allowed map[string]bool
	// stepping is set while steps are to be confirmed.
	stepping bool
	alarming string

	mu       sync.Mutex
	grants   *grantSet
	reached  map[effect.Place]bool
	warned   map[string]bool
	progress *progress
	memory   memory
	cleanups []func()
	// pretended is set once a dry run has given the script an empty result.
	pretended atomic.Bool
	undoers   map[string]undoer
	// records are kept for an undo, and for a run that undoes itself if it fails or that has no journal yet.
	records  []stores.Record
	waitsFor Wait

	// turning orders the turns of tasks and the timeouts of steps. turns counts those taken so far.
	turning sync.Mutex
	turns   int

	// telling orders what is written to the run's files and to those who watch.
	telling sync.Mutex
	output  *os.File
	logCap  runlog.Cap
	replay  replay

	backstop backstop
}

// stop ends the script with a fault that pcall cannot swallow.
func (g *Gate) stop(err error) error {
	fault := g.maskFault(err)
	g.cancel(fault)
	return fault
}

// onEnd has cleanup called when the run ends.
func (g *Gate) onEnd(cleanup func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cleanups = append(g.cleanups, cleanup)
}

// newGate makes the gate of a run, with the secrets of the environment masked.
func (g *Guard) newGate(p *Plan, o Options, in admission) *Gate {
	gate := &Gate{
		guard: g, plan: p, options: o, admission: in, seed: rand.Uint64(), stepping: in.mode == ModeSupervised,
		grants: p.judge.newSet(in.grants), listed: p.judge.newSet(p.judge.header),
		reached: map[effect.Place]bool{}, allowed: map[string]bool{}, warned: map[string]bool{},
		progress: newProgress(p), undoers: map[string]undoer{}, beforeEffect: func() {},
	}
	if g.store != nil {
		gate.temps.Dir = g.store.UnfinishedDir()
	}
	gate.grants.used = map[string]bool{}
	if o.Carried != nil {
		gate.memory.stored = make(Values, len(o.Carried.state))
		maps.Copy(gate.memory.stored, o.Carried.state)
	}
	gate.vault = &vault{gate: gate, values: map[string]string{}, wrapped: map[string]bool{}}
	gate.masker.Seed(gate.seed)
	if in.mode != modeTest { // a test is the same on every machine
		g.settings.secrets().MaskEnvironment(&gate.masker)
	}
	j := *p.judge
	j.keeper = gate.vault
	j.scope.Granted = func(path string) bool {
		return j.policy.Restricted && gate.listed.writable(path) || gate.writable(path)
	}
	gate.judge = &j
	return gate
}

// limit gives the gate a time limit and a context for a script, which stop ends.
func (g *Gate) limit(ctx context.Context) (script context.Context, done func()) {
	limit := g.runLimit()
	alive, timer := g.clock.WithTimeout(ctx, limit, g.outOfTime)
	script, cancel := context.WithCancelCause(alive)
	g.parent, g.alive, g.script, g.cancel = ctx, alive, script, cancel
	g.watchLimit(timer, limit)
	return script, func() {
		cancel(nil)
		timer.Stop()
	}
}

func (g *Gate) runLimit() time.Duration { return cmp.Or(g.judge.policy.Timeout, defaultRunTimeout) }

func (g *Gate) outOfTime() error {
	return effect.Faultf(effect.KindTimeout, "the run took longer than %s", effect.FormatDuration(g.runLimit())).
		Hintf(`allow more in the header: workflow { timeout = "%s" }`, effect.FormatDuration(2*g.runLimit()))
}

// release frees what the run's effects left open.
func (g *Gate) release() {
	g.closeBrowser()
	for _, cleanup := range g.cleanups {
		cleanup()
	}
}

// ended says why ctx is done.
func ended(ctx context.Context) *effect.Fault {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, context.DeadlineExceeded):
		return effect.Faultf(effect.KindTimeout, "the caller's deadline passed")
	case errors.Is(cause, context.Canceled):
		return effect.Faultf(effect.KindCancelled, "the run was cancelled")
	default:
		return effect.AsFault(cause, effect.KindCancelled)
	}
}
