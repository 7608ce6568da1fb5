package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/replay"
	"github.com/workflow-automator/wfa/stores"
)

// Decline ends o.Follows with a no to the confirm at which it waits, as [replay.History.Asks] must have told.
// It runs no code of the workflow, and so needs neither its file nor an approval.
func (g *Guard) Decline(ctx context.Context, o Options) Result {
	h := o.Follows
	p, err := g.bare(h.First.Workflow, h.First.Path, h.Dir(), policy.Header{})
	if err = cmp.Or(g.OutsideRun(), err); err != nil {
		return Result{Fault: effect.AsFault(err, effect.KindUsage)}
	}
	// An undo or a forced resume goes by what the last run started with.
	p.Seal, o.Inputs = h.Seal(), h.Inputs
	run := g.newRun(p, o, admission{mode: h.LastRun.Start.Mode})
	run.seed = h.LastRun.Start.Seed
	return run.carryOut(ctx, func(context.Context, *Run) (json.RawMessage, error) {
		asked, place := h.Question(), effect.Place{}
		if f := h.LastRun.Fault; f != nil {
			place = f.Place
		}
		question := strings.TrimPrefix(asked.Summary, replay.ConsentCall+": ")
		fault := Consent{Question: effect.Plain(question)}.refusal(place)
		answer := stores.Record{
			Kind: stores.KindApproval, Actor: g.Actor(), Call: replay.ConsentCall, Place: asked.Place, Summary: "answered no: " + question, Status: stores.StatusSuccess,
		}
		stop := stores.Record{
			Kind: stores.KindRefusal, Key: asked.Key, Call: replay.ConsentCall, Place: asked.Place, Summary: asked.Summary, Status: guard.StatusOf(fault), Error: fault.Message,
		}
		return nil, cmp.Or[error](run.append(answer, false), run.append(stop, false), fault)
	})
}
