package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/backup"
	"github.com/workflow-automator/wfa/guard/internal/mask"
	"github.com/workflow-automator/wfa/stores"
)

// shownEffects is how many effects a question or warning lists.
const shownEffects = 10

// entry describes the call for the replay file.
func (c *call) entry(fault *effect.Fault) replayEntry {
	e := replayEntry{
		Key: c.key, Call: c.Call, Summary: mask.Addresses(c.summary), Digest: c.digest, Tab: c.Tab, Fault: fault,
		Changes: c.Changing(), Browser: c.Browser, Opens: loadsPage(c.Effect), Place: c.place.String(), Whole: c.whole,
	}
	for _, file := range c.files {
		e.Files = append(e.Files, file.real)
	}
	if step := c.scope.step; step != nil {
		e.Within = step.key
	}
	if stream, ok := c.result.(*Stream); ok {
		e.Again = stream.reader != nil
	}
	if result, ok := c.result.(Failer); ok {
		e.Poor = result.Failed()
	}
	return e
}

// recall answers a call from the earlier runs, and reports whether that settled it.
func (c *call) recall(ctx context.Context) (settled bool, err error) {
	g, p := c.gate, c.gate.past
	c.ruling = &ruling{summary: g.Mask(summarise(c.Effect))}
	e, other := p.find(c)
	switch {
	case e != nil && !e.redo && !e.doubt && !e.Again && e.restore(c.result):
		return true, c.replayed(ctx, e)
	case e != nil && e.finished() && e.Changes && !p.scrubbed && !e.Again:
		other = e // its result is damaged
	case e != nil && e.finished() && e.Changes:
		if err = c.askAgain(ctx, e); err == nil {
			err = c.scope.goLive(ctx, true)
		}
		return err != nil, err
	case e != nil && (!g.rewinding || e.Again || e.finished()):
		c.before, c.CutAppend = e, func() *backup.Change { return g.cutAppend(e.Key) }
		err = c.scope.goLive(ctx, e.file != nil)
		return err != nil, err
	}
	if c.beyond = g.rewinding && c.scope.deadline.recordedTimeout() == nil; c.beyond {
		return true, nil
	}
	if other != nil {
		if settled, err = c.askMismatch(ctx, other); settled {
			return true, err
		}
	}
	if err = c.scope.goLive(ctx, other != nil); err == nil && other == nil && c.Changing() && !g.undoing {
		if owed := p.takeOwed(forkOf(c.key)); owed != nil {
			err = c.askOmission(ctx, owed)
		}
	}
	return err != nil, err
}

// find returns the entry of the same effect or else, as other, a finished one that had its key.
func (p *past) find(c *call) (e, other *recalled) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.byKey[c.key]
	if at != nil && !at.used && (at.Digest == c.digest || at.Digest == 0 && sameSummary(at.Summary, c.summary)) {
		at.used = true
		return at, nil
	}
	if at != nil && !at.used && !at.loose && at.finished() {
		other, p.shifted = at, true
	}
	if !p.shifted || strings.HasPrefix(c.key, undoScope) {
		return nil, other
	}
	// A read counts only within its own scope, since what it reads may change between steps.
	moved := p.byDigest[c.digest]
	for len(moved) > 0 && moved[0].used {
		moved = moved[1:]
	}
	p.byDigest[c.digest] = moved
	for _, e := range moved {
		if !e.used && (e.Changes || e.Key[:strings.LastIndexByte(e.Key, '/')+1] == c.scope.prefix) {
			e.used = true
			return e, nil
		}
	}
	return nil, other
}

// takeOwed returns, once, the finished changes that the script has passed by. Those in the given fork may yet come.
func (p *past) takeOwed(fork string) (owed []*recalled) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owed = slices.DeleteFunc(p.owed, func(e *recalled) bool {
		passed := !e.used && !e.spare && (fork == "" || forkOf(e.Key) != fork)
		if passed {
			owed, p.shifted = append(owed, e), true
		}
		return e.used || e.spare || passed
	})
	return owed
}

// replayed ends a call with the outcome of e, whose result is in place.
func (c *call) replayed(ctx context.Context, e *recalled) error {
	g := c.gate
	c.recalled = true
	if g.reach(c.place); g.review != nil && !g.rewinding {
		if err := c.regrant(ctx); err != nil {
			return err
		}
	}
	if e.Key != c.key || e.Digest != c.digest {
		adopted := c.entry(nil)
		adopted.From, adopted.Assumed = e.number, e.Assumed
		if err := g.remember(adopted, c.result); err != nil {
			return err
		}
	}
	record := c.record(stores.KindReplay, StatusOf(e.Fault), Detail{})
	var failure error
	if e.Fault != nil {
		failure, record.Error = new(*e.Fault), e.Fault.Message
	}
	c.tell(Event{Kind: EventReplayed, Status: record.Status})
	return cmp.Or(g.append(record, false), failure)
}

// regrant asks again for what an earlier supervised run was granted, since the approval to come must hold it.
func (c *call) regrant(ctx context.Context) error {
	g := c.gate
	r, err := g.judge.rule(c.Effect)
	if err != nil || r.finding.Rule != "" {
		return nil //nolint:nilerr // nothing is performed, and such an effect gets no grant
	}
	r.summary, c.ruling = c.summary, r
	g.asking.Lock()
	defer g.asking.Unlock()
	if err := c.checkScripts(); err != nil {
		return err
	}
	if lacks := g.lacking(r); len(lacks) > 0 {
		return c.askGrants(ctx, lacks)
	}
	return nil
}

// askMismatch has a person decide about a call that differs from the one that finished in its place.
func (c *call) askMismatch(ctx context.Context, was *recalled) (settled bool, err error) {
	q := c.question(AskMismatch, "Do it now? With keep, the earlier one counts in its place.", Yes, KeepEarlier, No)
	q.Reason, q.Earlier = "this is not what the run did here before", []string{was.Summary}
	if was.Digest == c.digest {
		q.Reason = "the run did this before, and its result is damaged"
	} else if sameSummary(was.Summary, c.summary) {
		q.Reason = "the run did this before with other content"
	}
	if was.Call != c.Call {
		q.Prompt, q.Choices = "Do it now?", []Answer{Yes, No}
	}
	answer, err := c.diverge(ctx, q)
	if err != nil {
		return true, err
	}
	p := c.gate.past
	p.mu.Lock()
	p.tolerant, p.strayed = true, "" // the person knows now that the script takes another way
	was.spare, was.used = true, was.used || answer == KeepEarlier
	p.mu.Unlock()
	if answer != KeepEarlier {
		return false, nil
	}
	kept := &recalled{replayEntry: replayEntry{Assumed: was.Assumed || !was.restore(c.result)}, number: was.number}
	return true, c.replayed(ctx, kept)
}

// askOmission has a person decide about a change that comes before, or in place of, finished ones.
func (c *call) askOmission(ctx context.Context, owed []*recalled) error {
	q := c.question(AskMismatch, "Do it all the same?", Yes, No)
	q.Reason, q.Earlier = "this is new, and the script has not reached all that the run did before", summariesOf(owed)
	if _, err := c.diverge(ctx, q); err != nil {
		return err
	}
	return c.gate.remember(replayEntry{Kind: entryDiverged}, nil)
}

// askStrayed has a person decide whether a replay that has lost the recorded way may go on.
func (g *Run) askStrayed(ctx context.Context, s *scope) error {
	p := g.past
	p.deciding.Lock()
	defer p.deciding.Unlock()
	how := p.takeStray()
	if how == "" || g.undoing {
		return context.Cause(ctx)
	}
	c := s.adopt(g.NewCall(effect.PlaceOf(ctx), "", how))
	q := c.question(AskMismatch, "Go on all the same?", Yes, No)
	q.Reason = "the script no longer takes the way that the run took, so it may repeat a change"
	if _, err := c.diverge(ctx, q); err != nil {
		return err
	}
	return g.remember(replayEntry{Kind: entryDiverged}, nil)
}

// askAgain has a person decide about a finished change whose result is needed, and was not kept.
func (c *call) askAgain(ctx context.Context, e *recalled) error {
	q := c.question(AskAgain, "Do it a second time?", Yes, No)
	q.Reason = "the run did this before, and its result was not kept since it held a wrapped secret"
	if e.Again {
		q.Reason = "the run did this before, and its result was not kept"
	}
	_, err := c.diverge(ctx, q)
	return err
}

func summariesOf(entries []*recalled) (lines []string) {
	for _, e := range entries[:min(len(entries), shownEffects)] {
		lines = append(lines, effect.Brief(e.Summary))
	}
	if more := len(entries) - shownEffects; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", more))
	}
	return lines
}

// diverge gets the answer to a question about a mismatch or a repeat, and stops the run if that is no or nobody can give it.
func (c *call) diverge(ctx context.Context, q Question) (answer Answer, err error) {
	g := c.gate
	g.asking.Lock()
	defer g.asking.Unlock()
	answer, flag := g.options.Answers.Changed, "--changed run"
	if q.Topic == AskAgain {
		answer, flag = g.options.Answers.again(), "--again"
	}
	switch {
	case ctx.Err() != nil:
		return No, ended(ctx)
	case slices.Contains(q.Choices, answer):
	case g.options.Approver == nil:
		stop := effect.Faultf(effect.KindWaiting, "%s", q.Reason)
		stop.Hint = fmt.Sprintf("to do it now: %s %s", g.followUp(), flag)
		if slices.Contains(q.Choices, KeepEarlier) {
			stop.Hint += fmt.Sprintf("\nor to let the earlier one count: %s --changed keep", g.followUp())
		}
		for _, line := range q.Earlier {
			stop.Details = append(stop.Details, "before: "+line)
		}
		return No, c.park(stop, WaitQuestion)
	default:
		answer, err = g.askOutsideRun(ctx, q)
	}
	if answer == No {
		return No, c.decline(err)
	}
	return answer, c.approved("resume", fmt.Sprintf("answered %s: %s: %s", answer, q.Reason, c.summary), nil)
}

// tellOmitted names the finished changes that a run which has succeeded never reached.
func (g *Run) tellOmitted() {
	omitted := slices.DeleteFunc(slices.Clone(g.past.all), func(e *recalled) bool { return e.used || !e.Changes || !e.finished() })
	if len(omitted) > 0 {
		g.warn(fmt.Sprintf("the script no longer reached %s that the run had made:\n%s",
			english.Plural(len(omitted), "change", ""), strings.Join(summariesOf(omitted), "\n")), "")
	}
}

// recallMasks makes the tokens in the results of earlier runs known.
func (g *Run) recallMasks(ctx context.Context) {
	g.masker.Seed(g.seed)
	for _, e := range g.past.all {
		if e.Kind != entryMask || g.masker.Recall(*e.Token) {
			continue
		}
		if CheckSecretName(e.Token.Name) == nil && e.Token.Name != mask.Derived {
			_, _ = g.secrets.fetch(ctx, e.Token.Name) // without it, a call that needs the bytes fails
		}
	}
}

// wrote reports whether an earlier run changed the file at a real path.
func (p *past) wrote(path string) bool {
	return slices.ContainsFunc(p.all, func(e *recalled) bool { return e.Changes && e.Fault == nil && slices.Contains(e.Files, path) })
}

// cutAppend returns the note of the append with the key, if a kill of an earlier run left it open.
func (g *Run) cutAppend(key string) (open *backup.Change) {
	for _, run := range g.options.Follows.runs {
		changes, _ := backup.Read(g.guard.backups(run.ID)) // a run that changed no file has no notes
		for _, change := range changes {
			if change.Key == key && change.Appended && !change.Now.Exists && open == nil {
				open = change
			}
		}
	}
	return open
}
