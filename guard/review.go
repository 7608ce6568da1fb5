package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores/documents"
)

// Review is what a person sees before approving.
type Review struct {
	Plan  *Plan `json:"-"`
	State State `json:"state"`
	// Previous is the approval that this one would replace or, if its Path
	// differs from the plan's, the approval of the same seal elsewhere.
	Previous *Approval `json:"-"`
	// Grants is all that would be allowed.
	Grants Grants `json:"-"`
	// Added and Removed compare Grants with the previous approval's.
	Added   Grants `json:"added,omitempty"`
	Removed Grants `json:"removed,omitempty"`
	// Diff compares the sealed files with the previous approval's.
	Diff string `json:"diff,omitempty"`
	// Request is what a headless run of this seal stopped for.
	Request *Request `json:"request,omitempty"`
	// TTL, MaxRuns and MaxTokens are the terms that would be recorded.
	TTL       time.Duration `json:"-"`
	MaxRuns   int           `json:"-"`
	MaxTokens int64         `json:"-"`

	given, dropped Grants
}

// Review compares a plan with what was approved before.
func (g *Store) Review(p *Plan) (*Review, error) {
	previous, err := g.Approval(p.Path)
	if err != nil {
		return nil, err
	}
	r := &Review{Plan: p, State: previous.State(p.Seal, g.settings.Now()), Previous: previous, TTL: g.settings.TTL}
	if previous == nil {
		if r.Previous, err = g.sameSeal(p); err != nil {
			return nil, err
		}
	}
	request, err := g.Request(p.Path)
	if err != nil {
		return nil, err
	}
	if a := r.Previous; a != nil && !a.Revoked {
		r.given, r.TTL, r.MaxRuns, r.MaxTokens = a.Given, a.Expires.Sub(a.At), a.MaxRuns, a.MaxTokens
	}
	if request != nil && request.Seal == p.Seal && len(request.Grants) > 0 {
		r.Request, r.given = request, r.given.with(request.Grants...)
	}
	if p.Rider != nil {
		r.given = r.given.with(p.Rider.Grants()...)
	}
	if p.Restricted {
		r.given = nil
	}
	r.Grants = p.Grants.with(r.given...)
	if a := r.Previous; a != nil && !a.Revoked {
		r.Added, r.Removed = r.Grants.without(a.Grants), a.Grants.without(r.Grants)
		if a.Seal != p.Seal {
			r.Diff, err = g.sourceDiff(a, p)
		}
	}
	return r, err
}

// sameSeal finds a standing approval of the very same files at another path.
func (g *Store) sameSeal(p *Plan) (*Approval, error) {
	all, _, err := g.Ledger()
	var newest *Approval
	for _, a := range all {
		if a.isOf(p) && (newest == nil || a.At.After(newest.At)) {
			newest = a
		}
	}
	return newest, err
}

func (g *Store) sourceDiff(old *Approval, p *Plan) (string, error) {
	texts, err := documents.Get[map[string][]byte](g.store.Documents, documents.Approvals, textsKey(old.Path))
	if texts == nil {
		return "", err
	}
	var b strings.Builder
	compare := func(was, is SealedFile) {
		name, before := cmp.Or(is.Name, was.Name), (*texts)[was.Digest]
		switch {
		case was.Digest == is.Digest:
		case was.Digest != "" && before == nil || is.Digest != "" && is.text == nil:
			fmt.Fprintf(&b, "+++ %s changed (not text, or too large to show)\n", name)
		default:
			_, hunks, _ := strings.Cut(string(diff.Diff(name+" (approved)", before, name, is.text)), "\n")
			b.WriteString(hunks)
		}
	}
	before := map[string]SealedFile{}
	for _, file := range old.Files[1:] {
		before[file.Name] = file
	}
	compare(old.Files[0], p.Files[0])
	for _, file := range p.Files[1:] {
		compare(before[file.Name], file)
		delete(before, file.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		compare(before[name], SealedFile{})
	}
	return b.String(), nil
}

// Situation says in one line why the workflow may not run unattended, or "" if it may.
func (r *Review) Situation() string {
	const day = "2 January"
	file, a := r.Plan.File, r.Previous
	switch r.State {
	case StateNew:
		if a != nil {
			return fmt.Sprintf("%s has not been approved here, though the same files were at %s", file, a.Path)
		}
		return file + " has never been approved"
	case StateChanged:
		return fmt.Sprintf("%s changed since it was approved on %s", r.changedFiles(), a.At.Format(day))
	case StateExpired:
		return fmt.Sprintf("the approval of %s expired on %s", file, a.Expires.Format(day))
	case StateSpent:
		if a.outOfTokens() {
			return a.tokensSpent(file)
		}
		return fmt.Sprintf("%s has spent its budget of headless runs (%d)", file, a.MaxRuns)
	case StateSupervised:
		return file + " is under supervision, so a person must confirm every step"
	case StateRevoked:
		return "the approval of " + file + " was revoked"
	}
	return ""
}

// changedFiles names the workflow's file or, if that is as it was, the others under its seal that are not.
func (r *Review) changedFiles() string {
	was, is := r.Previous.Files, r.Plan.Files
	if was[0].Digest != is[0].Digest {
		return r.Plan.File
	}
	digests := map[string]string{}
	for _, file := range was[1:] {
		digests[file.Name] = file.Digest
	}
	for _, file := range is[1:] {
		if digests[file.Name] == file.Digest {
			delete(digests, file.Name)
		} else {
			digests[file.Name] = file.Digest
		}
	}
	return fmt.Sprintf("%s (sealed with %s)", effect.Brief(strings.Join(slices.Sorted(maps.Keys(digests)), ", ")), r.Plan.File)
}

// PermissionDiff lists what would newly be allowed, and what no longer.
func (r *Review) PermissionDiff() []string {
	var lines []string
	for _, grant := range r.Added {
		lines = append(lines, "+ may now "+grant.String())
	}
	if a := r.Previous; a != nil && a.Restricted && !r.Plan.Restricted {
		lines = append(lines, "+ is no longer in restricted mode")
	}
	for _, grant := range r.Removed {
		lines = append(lines, "- may no longer "+grant.String())
	}
	return lines
}

// approval is what saying yes to the review records.
func (g *Store) approval(r *Review, how string) *Approval {
	p, now := r.Plan, g.settings.Now()
	a := &Approval{
		Workflow: p.Workflow, Path: p.Path, Seal: p.Seal, Files: p.Files, Reach: p.reach, Risk: p.Risk, Restricted: p.Restricted,
		Grants: append(Grants{}, p.Grants.with(r.given...).without(r.dropped)...),
		Given:  r.given.without(p.Grants).with(p.fromInputs...).without(r.dropped),
		By:     g.Actor(), How: how, At: now, Expires: now.Add(r.TTL), MaxRuns: r.MaxRuns, MaxTokens: r.MaxTokens,
	}
	if old := r.Previous; old != nil {
		a.Watched, a.Supervised, a.Signed = old.Watched, old.Supervised, old.Signed
	}
	return a
}

// Fingerprint names all that a yes to the review would allow: the seal and every grant.
// It also names the approval that a yes would replace, so that one yes counts once, and not after a revocation.
func (r *Review) Fingerprint() string {
	text := r.Plan.Seal
	if a := r.Previous; a != nil {
		text += fmt.Sprint(a.At.UnixNano(), a.Revoked)
	}
	for _, grant := range r.Grants {
		text += grant.ID()
	}
	return shortHash(text)
}

// vet asks the rider. Until it is final, a person may still give the grants that the plan lacks.
func (r *Review) vet(final bool) error {
	p := r.Plan
	switch {
	case p.Rider == nil:
		return nil
	case final:
		return p.Rider.Vet(p.Obstacle(p.Grants.with(r.given...)))
	}
	return p.Rider.Vet(p.obstacle(func(string) bool { return !p.Restricted }))
}

// Unwatched reports whether approving takes a supervised run or the seal, given whether a person is shown the review.
func (r *Review) Unwatched(asking bool) bool {
	a := r.Previous
	return a == nil || !a.Watched && (a.Revoked || !asking && a.Seal != r.Plan.Seal)
}
