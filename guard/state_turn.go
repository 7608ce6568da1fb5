package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// takeStateTurn waits until no other run of the workflow uses its state. The turn lasts until this run ends.
// A run on a worker takes none: its commit fails if it is stale.
func (g *Run) takeStateTurn(ctx context.Context) error {
	if g.memory.turn != nil || !g.keepsState() || g.options.Carried != nil {
		return nil
	}
	holder := "another run"
	turn, err := g.guard.store.TakeTurn(ctx, g.plan.Path, g.id(), func(id string) {
		if id != "" {
			holder = "run " + id
		}
		g.emit(Event{Kind: EventNotice, Text: "waiting for " + holder + " to finish with the state"})
	})
	if err != nil && ctx.Err() != nil {
		fault := ended(ctx)
		fault.Message += ", while it waited for " + holder + " to finish with the state"
		return fault
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.memory.turn = turn; g.memory.released { // the run has ended without the task that waited
		turn.Release()
	}
	return err
}

// endStateTurn lets other runs use the state.
func (g *Run) endStateTurn() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.memory.turn.Release()
	g.memory.turn, g.memory.released = nil, true
}

// noteState records the value of a key: as entryBase what the store has, and as entryCommit what it is about to get.
func (g *Run) noteState(kind entryKind, key string, value json.RawMessage) error {
	if g.undoing {
		return nil
	}
	return g.remember(replayEntry{Kind: kind, Key: stateEntryKey(kind, key), Summary: key, Digest: hashOf(string(value))}, nil)
}

func stateEntryKey(kind entryKind, key string) string {
	return fmt.Sprintf("$state%d-%s", kind, strconv.FormatUint(hashOf(key), 36))
}

// stateChange takes the turn for a resume, and says how other runs have changed the keys that its past used.
// It is "" if they have not.
func (g *Run) stateChange(ctx context.Context) (string, error) {
	var bases []*recalled
	for _, e := range g.past.all {
		if e.Kind == entryBase && !e.gone {
			bases = append(bases, e)
		}
	}
	if bases == nil {
		return "", nil
	}
	ctx, timer := g.clock.WithTimeout(ctx, g.runLimit(), g.outOfTime)
	defer timer.Stop()
	if err := g.takeStateTurn(ctx); err != nil {
		return "", err
	}
	var changed []string
	for _, base := range bases {
		now, err := g.readState(base.Summary)
		if err != nil {
			return "", err
		}
		// The run may have been killed between a commit and its record.
		own := cmp.Or(g.past.kept(stateEntryKey(entryCommit, base.Summary)), base)
		if sum := hashOf(string(now)); sum != base.Digest && sum != own.Digest {
			changed = append(changed, strconv.Quote(base.Summary))
		}
	}
	if slices.Sort(changed); changed == nil {
		return "", nil
	}
	return fmt.Sprintf("another run has changed the state under %s, and this run would go on with the old value and may overwrite the new one",
		effect.Brief(strings.Join(changed, ", "))), nil
}
