package workshop

import (
	"github.com/workflow-automator/wfa/guard/effect"
)

// sighting is what someone was shown of a proposal: a revision, and the hash of the skill that it was compared with.
type sighting struct {
	Revision int
	Target   string
}

// AtRevision returns the Workshop for a decision about the revision that a person was shown.
// Its Apply, Reject, Quarantine and Rollback refuse, with [effect.KindDeclined], unless that is the newest one.
func (w *Workshop) AtRevision(number int) *Workshop {
	other := *w
	other.revision = &number
	return &other
}

// revisionAt returns one of the proposal's revisions by its number.
func (r *record) revisionAt(number int) Revision {
	if number == r.Number {
		return r.Revision
	}
	return r.Earlier[number-1]
}

// seenBy returns the newest revision that an actor has inspected. One who has inspected
// none knows the last that they wrote or evaluated. Its number is 0 if they know none.
func (r *record) seenBy(actor string) sighting {
	if seen, ok := r.Seen[actor]; ok {
		return seen
	}
	var seen sighting
	for _, event := range r.History {
		// A revision keeps what it does not replace, so its author need not know someone else's before it.
		if event.Actor == actor && (seen.Revision == 0 || event.Action != actionRevise || event.Revision == seen.Revision+1) {
			seen = sighting{event.Revision, r.revisionAt(event.Revision).TargetHash}
		}
	}
	return seen
}

// changedSince reports whether applying would now write other files, or over other files, than were seen.
func (r *record) changedSince(seen sighting) bool {
	return seen.Revision > 0 && seen.Revision != r.Number && (r.revisionAt(seen.Revision).Hash != r.Hash || seen.Target != r.TargetHash)
}

// mustHaveSeen refuses a decision about a revision other than the one that was named or, if none was, seen.
func (w *Workshop) mustHaveSeen(r *record) error {
	if seen := r.seenBy(w.actor); w.revision == nil && r.changedSince(seen) {
		return r.revisedAfter(seen.Revision)
	}
	return w.mustBeNamed(r)
}

// mustBeNamed refuses a decision that names a revision other than the newest.
func (w *Workshop) mustBeNamed(r *record) error {
	switch {
	case w.revision == nil || *w.revision == r.Number:
		return nil
	case *w.revision < 1 || *w.revision > r.Number:
		return r.noRevision(*w.revision)
	}
	return r.revisedAfter(*w.revision)
}

func (r *record) revisedAfter(number int) error {
	return effect.Faultf(effect.KindDeclined, "proposal %s was revised after revision %d, so nothing was done", r.ID, number).
		Hintf("read revision %d first: %s", r.Number, r.Command("inspect"))
}

func (r *record) noRevision(number int) error {
	return usage("proposal %s has no revision %d; its newest is %d", r.ID, number, r.Number)
}
