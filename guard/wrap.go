package guard

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Wrap makes a secret of a value that the run fetched. It is masked from now
// on, and overwritten in what the run has kept so far.
func Wrap(ctx context.Context, label, value string) (effect.Text, error) {
	s, err := scopeOf(ctx)
	if err != nil {
		return effect.Text{}, err
	}
	g, v, name := s.gate, s.gate.vault, WrappedName(label)
	value, also, err := g.unmask(value)
	if err != nil {
		return effect.Text{}, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	text, token := effect.Wrapped(name, value, also...), strings.TrimSpace(value)
	if v.wrapped[token] || token == "" {
		return text, nil
	}
	shown := name
	if len(v.wrapped) > 0 {
		shown = fmt.Sprintf("%s %d", name, len(v.wrapped)+1)
	}
	g.hide(shown, value)
	v.wrapped[token] = true
	if err := v.scrubSoon(); err != nil {
		return text, err
	}
	return text, g.checkState(g.Changes())
}

// Wrapped reports whether the run has wrapped a value, which records handed out before then may hold.
func (g *Run) Wrapped() bool {
	g.vault.mu.Lock()
	defer g.vault.mu.Unlock()
	return len(g.vault.wrapped) > 0
}

// scrubSoon overwrites the first few values at once. A pass reads all that the run has kept,
// so later ones share a pass, which waits as long as the last one took.
func (v *vault) scrubSoon() error {
	const atOnce = 16
	if v.scrubs < atOnce {
		return v.scrub()
	}
	if v.due == nil {
		v.due = time.AfterFunc(v.cost, func() { _ = v.settle() }) // a failure stops the run
	}
	return nil
}

// settle makes the pass that was put off, if there is one.
func (v *vault) settle() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.due == nil {
		return nil
	}
	v.due.Stop()
	v.due = nil
	return v.scrub()
}

func (v *vault) scrub() error {
	started := time.Now()
	err := v.gate.scrub()
	v.scrubs, v.cost = v.scrubs+1, time.Since(started)
	return err
}

func (g *Run) scrub() (err error) {
	if g.journal != nil { // the mark tells an overwritten result from a damaged one
		err = cmp.Or(g.remember(replayEntry{Kind: entryScrubbed}, nil), g.flushReplay())
	}
	g.telling.Lock()
	defer g.telling.Unlock()
	if g.output != nil {
		err = cmp.Or(err, g.masker.Scrub(g.output), g.logCap.BlotCuts(g.output, g.masker.Blot))
	}
	if g.replay.file != nil {
		err = cmp.Or(err, g.replay.flush(), g.masker.Scrub(g.replay.file))
	}
	for i := 0; g.past != nil && i < len(g.past.files); i++ {
		err = cmp.Or(err, g.masker.Scrub(g.past.files[i]))
	}
	if g.journal != nil {
		err = cmp.Or(err, g.journal.Overwrite(g.masker.Blot))
	}
	if err != nil {
		return g.stop(storageFault(err))
	}
	return nil
}

// vault knows the values that a run has wrapped, and overwrites them in what the run has kept.
type vault struct {
	gate    *Run
	mu      sync.Mutex
	wrapped map[string]bool
	// scrubs counts the passes over the run's files, and cost is what the latest took. due is set while one is put off.
	scrubs int
	cost   time.Duration
	due    *time.Timer
}
