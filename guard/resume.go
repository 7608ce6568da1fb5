package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// The audit names a run that follows another by one of these, and the id of the first.
const (
	causeResume = "resumes "
	causeUndo   = "undoes "
)

// followUp is the command that goes on with the run.
func (g *Run) followUp() string {
	if g.undoing {
		return "wfa undo " + g.origin()
	}
	return g.resumeCommand(g.id())
}

func (g *Run) resumeCommand(id string) string {
	if c := g.options.Carried; c != nil {
		return c.Resume
	}
	return "wfa resume " + id
}

// origin is the id of the first run of the gate's history.
func (g *Run) origin() string {
	if h := g.options.Follows; h != nil {
		return h.First.ID
	}
	return g.id()
}

// carryOver lets a history go on as it was admitted, where that still holds.
func (g *Guard) carryOver(p *Plan, o *Options) error {
	switch command := o.Follows.last.start.Carried; {
	case o.Carried != nil && o.Carried.Resume != command:
		return effect.Faultf(effect.KindRefused, "run %s is not the one to go on with", o.Follows.Last.ID)
	case o.Carried == nil && command != "" && !o.Undo:
		return effect.Faultf(effect.KindUsage, "the approval and the state of run %s are not on this machine", o.Follows.Last.ID).Hintf("go on with: %s", command)
	}
	a, err := g.Approval(p.Path)
	switch start := o.Follows.last.start; {
	case err != nil || o.Seal != "" || o.Step || a != nil && (a.Revoked || a.State(p.Seal, g.settings.Now()) == StateApproved):
	case start.Mode == ModeSeal && start.Seal == p.Seal:
		o.Seal = p.Seal
	case start.Mode == ModeDev && o.Approver != nil:
		o.Dev = true
	}
	return err
}

// prepare reads the history that the gate's run follows, and settles all that must be known before it starts.
// It returns the person's decisions, for the audit.
func (g *Run) prepare(ctx context.Context) (decisions []string, err error) {
	o := &g.options
	h := o.Follows
	if o.Answers.any() {
		if err := g.guard.OutsideRun(); err != nil {
			return nil, err
		}
	}
	if g.past, err = g.guard.recall(h, g.plan, o.Undo); err != nil {
		return nil, err
	}
	if h.began() {
		g.seed = h.last.start.Seed
		g.recallMasks(ctx)
	}
	command := "wfa undo " + h.First.ID
	if !o.Undo {
		command = g.resumeCommand(h.Last.ID)
		if decisions, err = g.askStale(ctx, command); err != nil {
			return nil, err
		}
	}
	doubts, err := g.askDoubts(ctx, command)
	if decisions = append(decisions, doubts...); err != nil || o.Undo {
		return decisions, err
	}
	pages, err := g.askRepeats(ctx, command, "the browser's pages are gone, and to bring them back these finished actions must happen again",
		func(e *recalled) bool { return e.twice })
	if decisions = append(decisions, pages...); err != nil {
		return decisions, err
	}
	guesses, err := g.askRepeats(ctx, command, "this failure may be why the script gave up, but the script made other changes after it, so it may have been dealt with",
		func(e *recalled) bool { return e.guessed })
	return append(decisions, guesses...), err
}

// askRepeats asks, for a reason, before the changes that it picks are made a second time.
func (g *Run) askRepeats(ctx context.Context, command, reason string, picks func(*recalled) bool) ([]string, error) {
	actions := summariesOf(slices.DeleteFunc(slices.Clone(g.past.all), func(e *recalled) bool { return !picks(e) || e.gone }))
	switch {
	case actions == nil:
		return nil, nil
	case g.options.Answers.Again:
	case g.options.Approver == nil:
		stop := effect.Faultf(effect.KindWaiting, "%s", reason).Hintf("if that does no harm: %s --again", command)
		stop.Details = actions
		return nil, stop
	default:
		q := Question{Topic: AskAgain, Reason: reason, Effect: strings.Join(actions, "\n"), Prompt: "Do them a second time?"}
		if err := g.needYes(ctx, q); err != nil {
			return nil, err
		}
	}
	return []string{"let these happen again: " + strings.Join(actions, "; ")}, nil
}

// askStale asks before a run is resumed that has been superseded, has waited too long, or whose state has changed.
func (g *Run) askStale(ctx context.Context, command string) ([]string, error) {
	h, answers := g.options.Follows, g.options.Answers
	later, err := g.guard.store.Runs(stores.RunQuery{Path: h.First.Path, Since: h.First.Started})
	if err != nil {
		return nil, err
	}
	var reason string
	if h.Last.Status == stores.StatusWaiting && g.guard.expired(h.Last.Completed) {
		reason = fmt.Sprintf("the request of run %s has expired", h.Last.ID)
	}
	for _, run := range slices.Backward(later) {
		origin, resumes := strings.CutPrefix(run.Mode, causeResume)
		idle := run.Mode == ModeDry || run.Mode == ModeRepl || strings.HasPrefix(run.Mode, causeUndo) ||
			run.Status == stores.StatusWaiting || run.Status != stores.StatusSuccess && run.Status != stores.StatusRunning && run.Duration == 0
		if !idle && !h.Has(run.ID) && (!resumes || origin > h.First.ID) {
			reason = fmt.Sprintf("run %s has been superseded by run %s (%s)", h.Last.ID, run.ID, run.Status)
		}
	}
	changed, err := g.stateChange(ctx)
	if err != nil {
		return nil, err
	} else if changed != "" {
		reason = strings.TrimPrefix(reason+"; "+changed, "; ")
	}
	confirming := slices.ContainsFunc(g.past.all, func(e *recalled) bool { return e.Call == consentCall && e.redo && !e.gone })
	switch {
	case reason == "" || answers.Confirm == No && confirming:
		return nil, nil
	case answers.Stale:
	case g.options.Approver == nil:
		return nil, effect.Faultf(effect.KindWaiting, "%s", reason).Hintf("to resume it all the same: %s --force", command)
	default:
		q := Question{Topic: AskStale, Reason: reason, Prompt: "Resume it all the same?"}
		if err := g.needYes(ctx, q); err != nil {
			return nil, err
		}
	}
	return []string{"resumed although " + reason}, nil
}

// askDoubts has a person say, of each change that has no known outcome, whether it happened.
func (g *Run) askDoubts(ctx context.Context, command string) (decisions []string, err error) {
	given := g.options.Answers
	doubts := slices.DeleteFunc(slices.Clone(g.past.all), func(e *recalled) bool {
		if e.doubt && g.cutAppend(e.Key).Unfinished() { // what is missing of it is added
			e.doubt, e.redo = false, true
		}
		return !e.doubt || e.gone || g.options.Undo && !strings.HasPrefix(e.Key, undoScope)
	})
	stop := effect.Faultf(effect.KindWaiting, "wfa cannot tell whether this happened, and does not guess").
		Hintf("if it did: %s --happened all\nif it did not: %[1]s --repeat all", command)
	if len(doubts) > 1 {
		stop.Hint += "\nor say which by number, such as: --happened 1 --repeat all"
	}
	unanswered := false
	for i, e := range doubts {
		number, why := strconv.Itoa(i+1), "the run ended while it was under way"
		if e.Fault != nil {
			why = e.Fault.Message
		}
		stop.Details = append(stop.Details, fmt.Sprintf("%s. %s (%s)", number, effect.Brief(e.Summary), strings.TrimSuffix(e.Key+": "+why, ": ")))
		answer := given.about(number)
		if answer == "" && g.options.Approver != nil {
			q := Question{Topic: AskDoubt, Step: e.Key, Effect: e.Summary, Reason: why, Choices: []Answer{Yes, No, Stop}}
			q.Prompt = "Did it happen? Yes goes on without its result, and no does it now."
			if answer, err = g.askOutsideRun(ctx, q); err != nil || answer == Stop {
				return nil, cmp.Or[error](err, effect.Faultf(effect.KindDeclined, "nothing ran"))
			}
		}
		unanswered = unanswered || answer == ""
		if e.doubt = false; answer == Yes {
			e.Assumed, e.Fault, e.Digest = true, nil, 0 // with no digest, reaching it is written down
			decisions = append(decisions, "said that this happened: "+e.Summary)
		} else {
			e.redo = true
			decisions = append(decisions, "said that this did not happen: "+e.Summary)
		}
	}
	if unanswered {
		return nil, stop
	}
	return decisions, nil
}

// explainRepeat gives a hint to a resumed script that has given up just as it did before.
func (g *Run) explainRepeat(err error) error {
	if err == nil || g.past == nil {
		return err
	}
	fault, before := g.maskFault(err), g.options.Follows.last.fault
	if fault.Kind != effect.KindScript || fault.Hint != "" || before == nil || before.Error() != fault.Error() {
		return err
	}
	return fault.Hintf("a resume replays most of what the run had read; to read it all again: wfa run %s", quote(g.plan.File))
}

// join adds the gate's run to its history, before it has any effect.
func (g *Run) join(decisions []string) error {
	if err := g.options.Follows.claim.Add(g.id()); err != nil {
		return err
	}
	for _, summary := range decisions {
		record := stores.Record{Kind: stores.KindApproval, Actor: g.guard.Actor(), Call: "resume", Summary: summary, Status: stores.StatusSuccess}
		if err := g.write(record, (*stores.Journal).Append); err != nil {
			return err
		}
	}
	if g.past == nil || g.undoing {
		return nil
	}
	restarted := slices.DeleteFunc(slices.Clone(g.past.all), func(e *recalled) bool { return !e.Browser || !e.redo || e.gone || e.Fault != nil })
	if len(restarted) > 0 {
		g.warn("the browser's pages are gone, so its step restarts, and these happen again:\n"+strings.Join(summariesOf(restarted), "\n"), "")
	}
	return nil
}

// needYes asks something before the run starts, and any other answer keeps it from starting.
func (g *Run) needYes(ctx context.Context, q Question) error {
	q.Choices = []Answer{Yes, No}
	if answer, err := g.askOutsideRun(ctx, q); answer != Yes {
		return cmp.Or[error](err, effect.Faultf(effect.KindDeclined, "nothing ran"))
	}
	return nil
}
