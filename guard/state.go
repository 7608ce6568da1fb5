package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/staged"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

const (
	maxStateKey   = 1024
	maxStateValue = 16 << 20
)

// memory is a run's view of its workflow's state.
type memory struct {
	changes staged.Changes
	// seen has the committed value of each key that the run has used, and readBy which tasks have read which keys.
	seen   Values
	readBy map[[2]string]bool
	// stored is the committed state, once so many keys were read that reading all was cheaper, or as a carried run got it.
	stored Values
	reads  int
	// turn is held from the first use of the state until released is set.
	turn     *stores.Turn
	released bool
}

// GetState returns the JSON that the workflow keeps under key, with the run's own changes, or nil.
func GetState(ctx context.Context, key string) (json.RawMessage, error) {
	s, err := scopeOf(ctx)
	if err != nil {
		return nil, err
	}
	g, entry := s.gate, replayEntry{Kind: entryValue, Key: s.next("$state"), Digest: hashOf(key)}
	committed, err := s.useState(ctx, key)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	value, own := g.memory.changes.Values()[key]
	g.memory.readBy[[2]string{taskOf(s.prefix), key}] = true
	g.mu.Unlock()
	if own {
		return value, nil
	}
	if done, _ := g.past.value(entry, &value); done {
		return value, nil
	}
	return committed, g.remember(entry, &committed)
}

// useState takes the run's turn at the state, and returns the committed value of a key.
func (s *scope) useState(ctx context.Context, key string) (json.RawMessage, error) {
	g := s.gate
	if g.masker.Holds(key) {
		return nil, effect.Faultf(effect.KindArgument, "the key holds a secret")
	}
	g.mu.Lock()
	value, seen := g.memory.seen[key]
	g.mu.Unlock()
	if seen {
		return value, nil
	}
	waits, done := s.deadline.bind(ctx)
	defer done()
	if err := g.takeStateTurn(waits); err != nil {
		if waits.Err() == nil {
			return nil, g.stop(err)
		}
		s.startTurn(ctx, "", true) // which stops a step that is out of time
		return nil, err
	}
	value, err := g.readState(key)
	if err != nil {
		return nil, g.stop(err)
	}
	g.mu.Lock()
	if m := &g.memory; m.seen == nil {
		m.seen, m.readBy = Values{}, map[[2]string]bool{}
	}
	g.memory.seen[key] = value
	g.mu.Unlock()
	return value, g.noteState(entryBase, key, value)
}

func (g *Run) readState(key string) (json.RawMessage, error) {
	const oneByOne = 4
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &g.memory
	if m.stored != nil || g.mode == modeTest {
		return m.stored[key], nil
	}
	if m.reads++; m.reads <= oneByOne {
		return g.guard.store.Documents.Get(documents.State, stateKey(g.plan.Path, key))
	}
	var err error
	m.stored, err = g.guard.Values(g.plan.Path)
	return m.stored[key], err
}

// SetState keeps a JSON value under key, or for nil removes it: when the run
// succeeds or, with now, at once.
func SetState(ctx context.Context, key string, value json.RawMessage, now bool) error {
	s, err := scopeOf(ctx)
	if err != nil {
		return err
	}
	if key == "" || len(key) > maxStateKey || len(value) > maxStateValue {
		return effect.Faultf(effect.KindLimit, "a key of the state has 1 to %d bytes, and a value up to %d MiB", maxStateKey, maxStateValue>>20)
	}
	g := s.gate
	if err := g.checkState(Values{key: value}); err != nil {
		return err
	}
	committed, err := s.useState(ctx, key)
	if err != nil {
		return err
	}
	write := staged.Write{Scope: s.prefix, Key: key, Committed: committed, Value: value}
	if !now || !g.keepsState() {
		return g.stage(write, now)
	}
	g.mu.Lock()
	g.memory.changes.Drop(key)
	g.mu.Unlock()
	return s.commitNow(ctx, key, value)
}

// checkState refuses what holds a secret or its mask. The store must not have the one, and the other would be a wrong value.
func (g *Run) checkState(values Values) error {
	for key, value := range values {
		if g.masker.Holds(key) || g.masker.Holds(string(value)) {
			return effect.Faultf(effect.KindArgument, "the state cannot hold a secret, and %q or its value does", g.Mask(key)).
				Hintf("leave it out, or pass the text through secret.redact first")
		}
	}
	return nil
}

// stage keeps a write for the run's commit. With now, as in a dry run, it also stands as committed.
func (g *Run) stage(w staged.Write, now bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &g.memory
	if w.Derived = m.readBy[[2]string{taskOf(w.Scope), w.Key}]; !m.changes.Set(w, len(g.plan.Path), documents.MaxUpdate) {
		return effect.Faultf(effect.KindLimit, "one run can change up to %d GiB of the state", documents.MaxUpdate>>30).
			Hintf("keep large data in files, or commit a value at once with { now = true }")
	}
	if now {
		m.settle(w.Key, w.Value)
	}
	return nil
}

// settle notes the new committed value of a key.
func (m *memory) settle(key string, value json.RawMessage) {
	if m.seen[key] = value; m.stored != nil {
		m.stored[key] = value
	}
}

// commitNow commits one key. Other tasks wait meanwhile, so that commits reach the store in the order of the script.
func (s *scope) commitNow(ctx context.Context, key string, value json.RawMessage) error {
	g := s.gate
	defer func() { g.yield(ctx)() }()
	entry := replayEntry{Kind: entryValue, Key: s.next("$commit"), Digest: hashOf(key, "\x00", string(value))}
	if done, _ := g.past.value(entry, nil); done || g.rewinding {
		return nil
	}
	if g.past != nil {
		if err := g.askStrayed(ctx, s); err != nil {
			return err
		}
	}
	if err := g.commitState(Values{key: value}, effect.PlaceOf(ctx)); err != nil {
		return err
	}
	g.mu.Lock()
	g.memory.settle(key, value)
	g.mu.Unlock()
	return cmp.Or(g.noteState(entryBase, key, value), g.remember(entry, nil))
}

func (g *Run) keepsState() bool {
	return g.mode != ModeDry && g.mode != modeTest && (g.mode != ModeRepl || g.options.Approver != nil)
}

// stateWrites marks the run's writes so far.
func (g *Run) stateWrites() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.memory.changes.Mark()
}

// forgetState takes back what was set within a scope since a mark.
func (g *Run) forgetState(scope string, mark int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.memory.changes.TakeBack(scope, mark)
}

func (g *Run) commitState(values Values, place effect.Place) error {
	if len(values) == 0 || !g.keepsState() {
		return nil
	}
	if err := g.checkState(values); err != nil { // a value may have become a secret since it was set
		return err
	}
	for key, value := range values {
		if err := g.noteState(entryCommit, key, value); err != nil {
			return err
		}
	}
	// What the values were made from is kept first, so that a commit made twice is the same commit.
	if err := g.flushReplay(); err != nil {
		return err
	}
	if err := g.storeState(values); err != nil {
		return g.stop(err)
	}
	summary := effect.Brief(fmt.Sprintf("kept %s", strings.Join(slices.Sorted(maps.Keys(values)), ", ")))
	return g.append(stores.Record{Kind: stores.KindState, Place: place.String(), Summary: summary, Status: stores.StatusSuccess}, false)
}

func (g *Run) storeState(values Values) error {
	if c := g.options.Carried; c != nil {
		return g.keepRemotely(values)
	}
	return g.guard.store.Documents.Update(func(tx *documents.Tx) (err error) {
		for key, value := range values {
			if key = stateKey(g.plan.Path, key); value == nil {
				err = tx.Delete(documents.State, key)
			} else {
				err = tx.Put(documents.State, key, value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
