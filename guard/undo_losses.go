package guard

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// An undo must not destroy the last copy of anything. A file that a run made may be a copy, or an archive, of
// what the run removed or replaced later. So the file stays unless all of that has come back.

// hazard is an effect that may have destroyed data which wfa kept no copy of.
type hazard struct {
	key, summary string
	// removed lists the files that are known to have gone, as the audit names them.
	removed []string
}

// sparing reports whether a call is known to destroy nothing outside wfa's own file operations.
func (c *call) sparing() bool {
	if c.reading != nil {
		return !c.reading.MayDestroy()
	}
	return c.Request == nil && !c.Browser && !slices.ContainsFunc(c.Uses, func(use effect.Use) bool { return use.Kind != "channel" })
}

// hazardOf returns the hazard of an effect, or nil. fetched is set if the run had taken data from another machine before.
func hazardOf(intent, outcome stores.Record, fetched bool) *hazard {
	d := detailOf(intent)
	if !d.Outward || d.Sparing || !isCommand(intent) && !fetched && !strings.HasPrefix(intent.Summary, http.MethodDelete+" ") {
		return nil
	}
	h := &hazard{key: intent.Key, summary: intent.Summary}
	for _, file := range detailOf(outcome).Files {
		if file.Change == "removed" {
			h.removed = append(h.removed, file.Path)
		}
	}
	return h
}

// losses follows an undo, newest first, and knows what has not come back so far.
type losses struct {
	judge *judge
	// undone has the steps whose undo functions have succeeded.
	undone map[string]bool
	// reason says why a file must stay. It is "" while nothing is lost.
	reason string
	// foreign is set if data may be lost that did not come from the run itself. Only then does the loss of its own files matter.
	foreign bool
}

// newLosses looks ahead over the reversals. A file that the run read and then lost may live on in one that it made later still.
func newLosses(newestFirst []Reversal, undone map[string]bool, j *judge) *losses {
	l := &losses{judge: j, undone: undone}
	for _, r := range newestFirst {
		lost := r.Reason != "" && r.destroyedData() && !r.own
		if l.foreign = l.foreign || lost || r.hazard != nil; !r.readBefore {
			continue
		}
		if lost {
			l.lose(j.relative(r.change.Path))
		} else if r.hazard != nil && !withinAny(r.hazard.key, undone) {
			l.loseRemoved(r.hazard)
		}
	}
	return l
}

func (l *losses) lose(path string) {
	l.reason = cmp.Or(l.reason, "it may hold all that is left of "+path)
}

func (l *losses) loseRemoved(h *hazard) {
	for _, path := range h.removed {
		if _, err := os.Lstat(l.judge.absolute(path)); err != nil {
			l.lose(path)
		}
	}
}

// forbids says why a reversal must not be made, or "".
func (l *losses) forbids(r Reversal) string {
	if r.change == nil || !r.change.Discards() {
		return ""
	}
	return l.reason
}

// pass takes note of a reversal, which was made if reason is "". With foreseen set, the steps' undo functions have not really run.
func (l *losses) pass(r Reversal, reason string, foreseen bool) {
	switch h := r.hazard; {
	case h != nil && withinAny(h.key, l.undone):
		if !foreseen {
			l.loseRemoved(h)
		}
	case h != nil:
		l.loseRemoved(h)
		l.reason = cmp.Or(l.reason, "wfa cannot tell what "+effect.Brief(h.summary)+" removed or replaced, and it may hold all that is left of that")
	case r.step != "":
		l.undone[r.id] = reason == ""
	case reason != "" && r.destroyedData() && (!r.own || l.foreign):
		l.lose(l.judge.relative(r.change.Path))
	}
}

// destroyedData reports whether the change that r reverses removed or replaced a file with something in it.
func (r Reversal) destroyedData() bool {
	c := r.change
	return c != nil && c.From == "" && !c.Appended && c.Was.Size > 0
}

// markOrigins sets own and readBefore. intents gives the effects that the run began before each reversal.
func markOrigins(oldestFirst []Reversal, intents []stores.Record) {
	filled := map[string]bool{}
	readAt := map[string]int{}
	for i, intent := range slices.Backward(intents) {
		if verb, _, _ := strings.Cut(intent.Summary, " "); verb != "write" && verb != "remove" {
			for word := range strings.FieldsSeq(intent.Summary) {
				readAt[filepath.Base(strings.Trim(word, `'",`))] = i + 1
			}
		}
	}
	// The effect that destroyed a file names it too, so the read must be an earlier one.
	wasRead := func(r *Reversal, path string) bool {
		words := strings.Fields(filepath.Base(path))
		return len(words) > 0 && readAt[words[len(words)-1]] > 0 && readAt[words[len(words)-1]] < r.intent
	}
	for i := range oldestFirst {
		r := &oldestFirst[i]
		if c := r.change; c != nil {
			r.own, r.readBefore = filled[c.Path], wasRead(r, c.Path)
			filled[c.Path] = c.From == "" && c.Now.Exists && (!c.Appended || !c.Was.Exists || r.own) || filled[c.From]
		} else if r.hazard != nil {
			r.readBefore = slices.ContainsFunc(r.hazard.removed, func(path string) bool { return wasRead(r, path) })
		}
	}
}
