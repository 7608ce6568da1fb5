package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// question returns the record of the confirm at which the history waits on this machine, or nil.
func (h *History) question() *stores.Record {
	if h.Last.Status != stores.StatusWaiting || h.last.start.Carried != "" {
		return nil
	}
	// A resume may have stopped for something else before it came to the confirm.
	for _, run := range slices.Backward(h.runs) {
		for _, r := range slices.Backward(run.records) {
			if r.Call == consentCall && r.Kind == stores.KindApproval {
				return nil
			} else if r.Call == consentCall && r.Status == stores.StatusWaiting {
				return &r
			}
		}
	}
	return nil
}

// Asks reports whether the history waits for the answer to a confirm.
func (h *History) Asks() bool { return h.question() != nil }

// Seal is that of the version which Last ran.
func (h *History) Seal() string { return h.last.start.Seal }

// Answered reports whether a confirm has had its answer since the run by which the history was claimed,
// or has ended the history. An answer that names that run was then meant for a question that is closed.
func (h *History) Answered() bool {
	for _, run := range h.runs[slices.Index(h.runs, h.named)+1:] {
		if run.has(stores.KindApproval, stores.StatusSuccess) {
			return true
		}
	}
	f := h.last.fault
	return f != nil && f.Kind == effect.KindDeclined && (h.last.has(stores.KindOutcome, StatusOf(f)) || h.last.has(stores.KindRefusal, StatusOf(f)))
}

// has reports whether the run has a record of a confirm with a kind and a status.
func (run *pastRun) has(kind stores.Kind, status string) bool {
	return slices.ContainsFunc(run.records, func(r stores.Record) bool { return r.Call == consentCall && r.Kind == kind && r.Status == status })
}

// Decline ends o.Follows with a no to the confirm at which it waits, as [History.Asks] must have told.
// It runs no code of the workflow, and so needs neither its file nor an approval.
func (g *Guard) Decline(ctx context.Context, o Options) Result {
	h := o.Follows
	p, err := g.bare(h.First.Workflow, h.First.Path, filepath.Dir(h.First.Path), Policy{})
	if err = cmp.Or(g.OutsideRun(), err); err != nil {
		return Result{Fault: effect.AsFault(err, effect.KindUsage)}
	}
	// An undo or a forced resume goes by what the last run started with.
	p.Seal, o.Inputs = h.Seal(), h.Inputs
	gate := g.newRun(p, o, admission{mode: h.last.start.Mode})
	gate.seed = h.last.start.Seed
	return gate.run(ctx, func(context.Context, *Run) (json.RawMessage, error) {
		asked, place := h.question(), effect.Place{}
		if f := h.last.fault; f != nil {
			place = f.Place
		}
		question := strings.TrimPrefix(asked.Summary, consentCall+": ")
		fault := Consent{Question: effect.Plain(question)}.refusal(place)
		answer := stores.Record{
			Kind: stores.KindApproval, Actor: g.Actor(), Call: consentCall, Place: asked.Place, Summary: "answered no: " + question, Status: stores.StatusSuccess,
		}
		stop := stores.Record{
			Kind: stores.KindRefusal, Key: asked.Key, Call: consentCall, Place: asked.Place, Summary: asked.Summary, Status: StatusOf(fault), Error: fault.Message,
		}
		return nil, cmp.Or[error](gate.append(answer, false), gate.append(stop, false), fault)
	})
}
