package replay

import (
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/policy"
)

// Find looks for an effect by its key and digest. scope is the prefix of its key.
// It returns the entry of the same effect or else, as other, a finished one that had its key.
func (p *Past) Find(key, scope, summary string, digest uint64) (e, other *Recalled) {
	p.Mu.Lock()
	defer p.Mu.Unlock()
	at := p.byKey[key]
	if at != nil && !at.Used && (at.Digest == digest || at.Digest == 0 && policy.SameSummary(at.Summary, summary)) {
		at.Used = true
		return at, nil
	}
	if at != nil && !at.Used && !at.Replaceable && at.Finished() {
		other, p.shifted = at, true
	}
	if !p.shifted || strings.HasPrefix(key, UndoScope) {
		return nil, other
	}
	// A read counts only within its own scope, since what it reads may change between steps.
	moved := p.byDigest[digest]
	for len(moved) > 0 && moved[0].Used {
		moved = moved[1:]
	}
	p.byDigest[digest] = moved
	for _, e := range moved {
		if !e.Used && (e.Changes || e.Key[:strings.LastIndexByte(e.Key, '/')+1] == scope) {
			e.Used = true
			return e, nil
		}
	}
	return nil, other
}

// TakeOwed returns, once, the finished changes that the script has passed by. Those in the given fork may yet come.
func (p *Past) TakeOwed(fork string) (owed []*Recalled) {
	p.Mu.Lock()
	defer p.Mu.Unlock()
	p.owed = slices.DeleteFunc(p.owed, func(e *Recalled) bool {
		passed := !e.Used && !e.Optional && (fork == "" || ForkOf(e.Key) != fork)
		if passed {
			owed, p.shifted = append(owed, e), true
		}
		return e.Used || e.Optional || passed
	})
	return owed
}

// Wrote reports whether an earlier run changed the file at a real path.
func (p *Past) Wrote(path string) bool {
	return slices.ContainsFunc(p.All, func(e *Recalled) bool { return e.Changes && e.Fault == nil && slices.Contains(e.Files, path) })
}
