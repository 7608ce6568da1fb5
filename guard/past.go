package guard

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/taskorder"
	"github.com/workflow-automator/wfa/stores"
)

// past is what the earlier runs of a [History] did, as a source of answers for the gate.
type past struct {
	files []*os.File
	// all is in the order of writing. byKey has the latest effect, value, turn or task of each key.
	all    []*recalled
	byKey  map[string]*recalled
	clocks map[string][]*recalled
	// orders has the order of the turns in each outermost fork, and steps how each step ended.
	orders   map[string]*taskorder.Order
	steps    map[string]pastStep
	scrubbed bool

	// deciding is held while a person is asked about a replay that has strayed.
	deciding sync.Mutex

	mu sync.Mutex
	// byDigest has the finished effects, for a script that reaches them under another key.
	byDigest map[uint64][]*recalled
	// owed are the finished changes that the script has yet to reach.
	owed []*recalled
	// shifted is set if the script may reach an effect under another key than before.
	shifted bool
	// tolerant is set if the script is expected to take another way, as after an edit.
	// If it is not, strayed says how the script was seen to do so all the same.
	tolerant bool
	strayed  string
}

// pastStep is how a step ended the last time.
type pastStep struct {
	attempts       int
	passed, failed bool
	// reopened marks a step in which something is tried again, so that it may end in another way.
	reopened bool
}

// recalled is an entry of an earlier run, and what is to become of it.
type recalled struct {
	replayEntry
	file *os.File
	at   int64
	// number counts the entries of the past from 1.
	number int
	// gone marks an entry that no longer counts, and used one that this run has reached.
	gone, used bool
	// redo has the effect happen again, and doubt has a person say first whether it did.
	redo, doubt bool
	// twice marks an action of a finished step that is redone, since a later step needs its page.
	twice bool
	// guessed marks a failed change that is redone on a guess, although the script went on to other changes.
	guessed bool
	// spare marks an effect that the script may leave out, and loose one that it may also replace.
	spare, loose bool
}

// finished reports whether the entry is of an effect that succeeded and need not happen again.
func (e *recalled) finished() bool {
	return e.Kind == entryEffect && e.Fault == nil && !e.gone && !e.redo && !e.doubt && (!e.Again || e.Changes)
}

// recall reads the runs of h for a plan. To resume, it also marks what must be tried again.
func (g *Guard) recall(h *History, plan *Plan, undoing bool) (*past, error) {
	p := &past{byKey: map[string]*recalled{}, steps: map[string]pastStep{}}
	for i, run := range h.runs {
		first := len(p.all)
		if err := p.add(g.store, run); err != nil {
			p.close()
			return nil, err
		}
		nextSeal := plan.Seal
		if i+1 < len(h.runs) {
			nextSeal = h.runs[i+1].start.Seal
		}
		if run.start.Seal != nextSeal && run.start.Seal != "" {
			p.shifted, p.tolerant = true, true
		}
		for _, e := range p.all[first:] {
			if e.Fault != nil && (e.Cut || cutShort(e.Fault) || strings.HasPrefix(e.Key, undoScope)) {
				p.retry(e)
			}
		}
		// An undo must see the last run end as it did.
		if !undoing || slices.ContainsFunc(h.runs[i+1:], func(later *pastRun) bool { return !later.start.Undoes }) {
			p.reopen(run, run.start.Seal == nextSeal)
		}
	}
	p.index()
	return p, nil
}

// add takes in one run's entries, and the changes that it began and has no entry for.
func (p *past) add(store *stores.Store, run *pastRun) error {
	var entries []*recalled
	file, err := os.Open(store.RunFile(run.ID, replayFile))
	if err == nil {
		p.files = append(p.files, file)
		entries, err = readReplay(file)
	} else if errors.Is(err, fs.ErrNotExist) {
		if err = nil; slices.ContainsFunc(run.records, func(r stores.Record) bool { return r.Kind == stores.KindOutcome }) {
			err = pruned(run.ID)
		}
	}
	if err != nil {
		return storageFault(err)
	}
	ended := make(map[string]bool, len(entries))
	for _, e := range entries {
		ended[e.Key] = true
	}
	for _, r := range run.records {
		if r.Kind == stores.KindStep && r.Key != "" && r.Status != stores.StatusRunning {
			passed := r.Status == stores.StatusSuccess
			p.steps[r.Key] = pastStep{attempts: max(1, detailOf(r).Attempts), passed: passed || p.steps[r.Key].passed, failed: !passed}
		} else if r.Kind == stores.KindIntent && !ended[r.Key] {
			d := detailOf(r)
			begun := replayEntry{Key: r.Key, Call: r.Call, Summary: r.Summary, Within: d.Within, Changes: d.Changes, Browser: d.Browser, Tab: d.Tab}
			entries = append(entries, &recalled{replayEntry: begun, doubt: d.Changes, redo: !d.Changes})
		}
	}
	for _, e := range entries {
		p.put(e)
	}
	return nil
}

func pruned(id string) error {
	return effect.Faultf(effect.KindUsage, "what run %s kept has been pruned or purged", id).Hintf("start the workflow anew with: wfa run")
}

func (p *past) put(e *recalled) {
	p.all = append(p.all, e)
	e.number = len(p.all)
	if e.From > 0 && e.From < e.number {
		p.all[e.From-1].gone = true
	}
	switch e.Kind {
	case entryScrubbed:
		p.scrubbed = true
	case entryDiverged:
		for _, earlier := range p.all {
			earlier.spare = true
		}
		p.tolerant = true
	case entryRejected:
		if read := p.byKey[e.Key]; read != nil && !read.Changes {
			read.Poor = true
		}
	case entryClock, entryMask:
	default:
		// A change that lost its key to another may still turn up under a new one.
		if old := p.byKey[e.Key]; old != nil {
			old.spare, old.gone = true, !old.finished() || !old.Changes || old.Digest == e.Digest || e.Digest == 0 && old.Summary == e.Summary
		}
		p.byKey[e.Key] = e
	}
}

// index sorts what still counts for looking up.
func (p *past) index() {
	p.clocks, p.orders, p.byDigest = map[string][]*recalled{}, map[string]*taskorder.Order{}, map[uint64][]*recalled{}
	for _, e := range p.all {
		switch {
		case e.gone:
			if p.byKey[e.Key] == e {
				delete(p.byKey, e.Key)
			}
		case e.Kind == entryClock:
			p.clocks[e.Key] = append(p.clocks[e.Key], e)
		case e.Kind == entryTurn:
			fork := forkOf(e.Key)
			if p.orders[fork] == nil {
				p.orders[fork] = taskorder.New(p.missed)
			}
			p.orders[fork].Add(e.Key)
		case e.finished():
			if p.byDigest[e.Digest] = append(p.byDigest[e.Digest], e); e.Changes && !e.spare {
				p.owed = append(p.owed, e)
			}
		}
	}
	for _, spans := range p.clocks {
		slices.SortStableFunc(spans, func(a, b *recalled) int { return a.First - b.First })
	}
}

// kept returns the entry under a key, if one still counts.
func (p *past) kept(key string) *recalled {
	if p == nil {
		return nil
	}
	return p.byKey[key]
}

// passedAt reports whether an attempt at a step succeeded before, with just the answers that it gets now.
func (p *past) passedAt(key string, attempt int) bool {
	return p != nil && p.steps[key] == pastStep{attempts: attempt, passed: true}
}

// missed notes a recorded turn that no task has asked for.
func (p *past) missed() { p.stray("a parallel task leaves out something that it did before") }

// stray notes how the script has left the recorded way. The run asks before it does anything new.
func (p *past) stray(how string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shifted = true; !p.tolerant && p.strayed == "" {
		p.strayed = how
	}
}

// takeStray returns what stray has noted, once.
func (p *past) takeStray() (how string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	how, p.strayed = p.strayed, ""
	p.tolerant = p.tolerant || how != ""
	return how
}

// value answers a sleep or a use of the state, if that ended before.
func (p *past) value(now replayEntry, result any) (done bool, err error) {
	if p == nil {
		return false, nil
	}
	e := p.byKey[now.Key]
	if e == nil || e.redo || e.Digest != now.Digest || !e.restore(result) {
		return false, nil
	}
	if e.Fault != nil {
		return true, new(*e.Fault)
	}
	return true, nil
}

func (p *past) close() {
	for i := 0; p != nil && i < len(p.files); i++ {
		p.files[i].Close()
	}
}
