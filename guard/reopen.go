package guard

import (
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// cutShort reports whether a fault is one that no script can catch.
func cutShort(fault *effect.Fault) bool {
	return slices.Contains([]effect.Kind{effect.KindCancelled, effect.KindInterrupted, effect.KindWaiting, effect.KindDeclined}, fault.Kind)
}

// reopening finds what one run left undone.
type reopening struct {
	*past
	// open has the keys of the steps that ended with the run.
	open map[string]bool
	// unchanged is set if the script is the same, so that only another answer could make it end otherwise.
	unchanged bool
}

// reopen marks what must happen again because of how a run ended. Failures that its script got over stay.
func (p *past) reopen(run *pastRun, unchanged bool) {
	r := reopening{past: p, open: map[string]bool{}, unchanged: unchanged}
	if run.fault != nil && !cutShort(run.fault) {
		r.blame("", run.fault)
	}
	// A failed step counts as caught if the run was killed later, or if its task went on to another effect.
	var failed []string
	for _, record := range run.records {
		switch step := p.steps[record.Key]; {
		case record.Kind == stores.KindStep && record.Key != "":
			caught := record.Status == stores.StatusFailed && !step.reopened
			if r.open[record.Key] = !step.passed && (!caught || run.fault != nil); caught {
				failed = append(failed, record.Key)
			}
		case record.Kind == stores.KindIntent || record.Kind == stores.KindReplay:
			failed = slices.DeleteFunc(failed, func(key string) bool {
				wentOn := !concurrent(key, record.Key)
				r.open[key] = r.open[key] && !wentOn
				return wentOn
			})
		}
	}
	for _, e := range p.all {
		for at := 0; at < len(e.Key) && !e.spare; at++ {
			e.spare = e.Key[at] == '@' && r.open[e.Key[:at]] // an earlier attempt may now be the last
		}
	}
	r.restartPages()
}

// retry has an entry happen again. What its task, and those around that, did afterwards was about the failure.
func (p *past) retry(e *recalled) {
	p.mark(e)
	var lastChange int
	after := slices.DeleteFunc(slices.Clone(p.all[e.number:]), func(later *recalled) bool { return concurrent(e.Key, later.Key) })
	for _, later := range after {
		if later.Changes && later.finished() {
			lastChange, p.shifted = later.number, true
		}
	}
	for _, later := range after {
		switch later.Kind {
		case entryEffect:
			later.spare, later.loose = true, true
		case entryTurn:
			later.gone = true
		case entryValue, entryClock, entryTimeout: // if it fails again, a change after it must come out the same
			later.gone = later.gone || later.number > lastChange
		}
	}
}

// retryAlone has an entry happen again, and leaves what came after it as it is.
func (p *past) retryAlone(e *recalled) {
	p.mark(e)
	p.shifted, p.tolerant = true, true
}

// mark has one entry happen again, and lets the steps around it end in another way.
func (p *past) mark(e *recalled) {
	if e.Kind == entryEffect || e.Kind == entryValue {
		// A browser action mostly fails while it waits for its element, so it says by itself if it got further.
		f := e.Fault
		interrupted := f != nil && (cutShort(f) || f.Kind == effect.KindTimeout && !f.Passing || e.Cut && (f.Kind == effect.KindLimit || f.Kind == effect.KindStorage))
		e.doubt = e.doubt || e.Changes && f != nil && (f.Unsure || !e.Browser && interrupted)
		e.redo = !e.doubt
	} else {
		e.gone = true
	}
	if attempt, timedOut := strings.CutSuffix(e.Key, "$timeout"); timedOut {
		for _, cut := range p.all[e.number:] {
			if cut.Fault != nil && !cut.gone && strings.HasPrefix(cut.Key, attempt) {
				p.retry(cut)
			}
		}
	}
	for at := range len(e.Key) {
		if e.Key[at] != '/' && e.Key[at] != '@' {
			continue
		}
		if step, ended := p.steps[e.Key[:at]]; ended {
			step.reopened = true
			p.steps[e.Key[:at]] = step
		}
		// A timeout that the script got over stays, although the run's end may have cut one of its calls short.
		if timeout := p.byKey[e.Key[:at+1]+"$timeout"]; timeout != nil && !timeout.gone && !e.Cut {
			p.retry(timeout)
		}
	}
}

// restartPages has the browser calls of unfinished steps made again, back to the one that loaded each of their pages.
func (r reopening) restartPages() {
	var calls []*recalled
	var last *recalled
	for _, e := range r.all {
		if e.Kind == entryEffect && !e.gone {
			if last = e; e.Browser {
				calls = append(calls, e)
			}
		}
	}
	first := slices.IndexFunc(calls, func(e *recalled) bool {
		return e.redo || e.doubt || r.open[e.Within] || e == last && e.Within == ""
	})
	if first < 0 {
		return
	}
	// lacking has the tabs that the calls so far work on, and that none of them loads.
	lacking, restarted := map[string]bool{}, map[string]bool{}
	for i, e := range slices.Backward(calls) {
		if i < first && !lacking[e.Tab] && !lacking[e.Key] {
			continue
		}
		r.restart(e)
		restarted[e.Key] = true
		if delete(lacking, e.Key); e.Opens {
			delete(lacking, e.Tab)
		} else if e.Tab != "" && !restarted[e.Tab] {
			lacking[e.Tab] = true
		}
	}
	if len(lacking) > 0 { // the call that opened it has moved to another key
		for _, e := range calls {
			r.restart(e)
		}
	}
}

func (r reopening) restart(e *recalled) {
	e.twice = e.twice || e.Changes && e.finished() && !e.Assumed && !r.open[e.Within]
	e.redo = !e.doubt && !e.Assumed
}
