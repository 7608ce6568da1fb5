package replay

import (
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// blame marks, within a scope, what led to the fault that ended it. It goes by the order of events and by
// the kind and place of the fault. What a script's own error says plays no part.
func (r reopening) blame(scope string, fault *effect.Fault) {
	events := r.eventsIn(scope)
	if len(events) == 0 {
		return
	}
	if at := slices.IndexFunc(events, func(e *Recalled) bool { return e.raised(fault) }); at >= 0 {
		// A call of several effects, such as a message to two channels, raises all their failures as one.
		r.retryWith(events[at:], func(e *Recalled) bool { return e.Whole != "" && e.Whole == events[at].Whole })
		return
	}
	// The script gave up by itself. If it has been edited since, the edit is the cure, unless nothing came after a failure.
	last := events[0]
	if !scriptsOwn(fault) || !r.unchanged && last.Fault == nil {
		return
	}
	if at := slices.IndexFunc(events, func(e *Recalled) bool { return e.unparsable(fault) }); at >= 0 {
		r.retry(events[at])
		return
	}
	if last.Assumed {
		last.Assumed, last.Doubt = false, true
		return
	}
	if !last.Changes && !last.disappoints() { // what it read may be the reason, or a failure just before that
		r.retry(last)
		if at := slices.IndexFunc(events, func(e *Recalled) bool { return e.Changes && !e.disappoints() }); at >= 0 {
			events = events[:at]
		}
		for _, e := range events[1:] { // nothing has been changed since these were read
			if e.Files != nil && !e.disappoints() {
				r.retry(e)
			}
		}
		events = events[1:]
	}
	all := events
	events = r.unresolved(events)
	if len(events) > 0 { // a loop that collects its failures has them all at one place
		cause := events[0]
		r.retryWith(events, func(e *Recalled) bool {
			return cause.failed() && e.Place != "" && e.Place == cause.Place && e.Call == cause.Call
		})
		// The script may have made up for a failed change in another way, unless it only told somebody, or passed the error on.
		handled := slices.ContainsFunc(all[:slices.Index(all, cause)], func(e *Recalled) bool {
			return e.Changes && !e.failed() && e.Call != "notify.send" && (e.Place != cause.Place || e.Call != cause.Call)
		})
		if passedOn := cause.Fault != nil && strings.Contains(fault.Message, cause.Fault.Message); handled && !passedOn {
			for _, e := range r.All {
				within := e == cause || cause.Kind == EntryTask && ForkOf(e.Key) == ForkOf(cause.Key)
				e.Guessed = e.Guessed || within && e.Changes && e.Redo && !e.Cut
			}
		}
	}
}

// scriptsOwn reports whether a fault can come of what a script made of its answers.
func scriptsOwn(fault *effect.Fault) bool {
	return !slices.Contains([]effect.Kind{effect.KindTimeout, effect.KindLimit, effect.KindStorage, effect.KindRefused, effect.KindSecret}, fault.Kind)
}

// eventsIn returns the effects, failed tasks and timeouts of a scope, newest first. A failed task stands
// for all that it did. Attempts at a step that were followed by another attempt are left out.
func (r reopening) eventsIn(scope string) (events []*Recalled) {
	failed := map[string]bool{}
	for _, e := range r.All {
		if e.Kind == EntryTask && !e.Gone && len(e.Key) > len(scope) {
			failed[e.Key[:strings.LastIndexByte(e.Key, '[')]] = true
		}
	}
	inFailedFork := func(e *Recalled) bool {
		for at := len(scope); at < len(e.Key); at++ {
			if e.Key[at] == '[' && failed[e.Key[:at]] {
				return e.Kind != EntryTask || strings.Contains(e.Key[at+1:], "[")
			}
		}
		return false
	}
	for _, e := range slices.Backward(r.All) {
		event := e.Kind == EntryEffect || e.Kind == EntryTask || e.Kind == EntryTimeout || e.Kind == EntryValue && e.Fault != nil
		if event && !e.Gone && len(e.Key) > len(scope) && strings.HasPrefix(e.Key, scope) && !inFailedFork(e) && !r.superseded(e.Key) {
			events = append(events, e)
		}
	}
	return events
}

// superseded reports whether a key lies in an attempt at a step that was not the step's last.
func (p *Past) superseded(key string) bool {
	for start, at := 0, 0; at < len(key); at++ {
		if key[at] != '/' {
			continue
		}
		step, attempt := key[:at], 1
		if name, number, numbered := strings.Cut(key[start:at], "@"); numbered {
			step = key[:start] + name
			attempt, _ = strconv.Atoi(number)
		}
		if start = at + 1; attempt < p.Steps[step].attempts {
			return true
		}
	}
	return false
}

// raised reports whether fault is the entry's own failure, passed on as it was.
func (e *Recalled) raised(fault *effect.Fault) bool {
	switch f := e.Fault; {
	case f == nil || f.Kind != fault.Kind:
		return false
	case e.Kind == EntryTask:
		return f.Place == fault.Place && f.Message == fault.Message
	case f.Kind == effect.KindTimeout: // wfa words these, and the text tells whose limit it was
		return strings.Contains(f.Message, fault.Message) || strings.Contains(fault.Message, f.Message)
	}
	return e.Place == "" || fault.Line == 0 || e.Place == fault.Place.String()
}

// unparsable reports whether fault is a module's complaint about the file that the entry read.
func (e *Recalled) unparsable(fault *effect.Fault) bool {
	path, read := strings.CutPrefix(e.Summary, "read ")
	return read && fault.Kind == effect.KindData && strings.Contains(fault.Message, path)
}

// failed reports whether the entry is a failure, or a result that would be one unless check = false.
func (e *Recalled) failed() bool { return e.Fault != nil || e.Poor }

// disappoints reports whether the entry is a failure, or a read that found nothing.
func (e *Recalled) disappoints() bool {
	empty := e.Rest == 0 && !slices.ContainsFunc(e.Sizes, func(size int) bool { return size > 0 })
	return e.failed() || empty && !e.Changes && e.Call != ConsentCall
}

// unresolved returns the events, newest first, that may have made a script give up. A failure does not
// count if the same call succeeded later, and neither does the read of a file that the run wrote later.
func (r reopening) unresolved(events []*Recalled) (left []*Recalled) {
	succeeded, written, seen := map[uint64]bool{}, map[string]bool{}, map[string]bool{}
	for _, e := range events {
		endsFailedStep := !e.Changes && !seen[e.Within] && r.Steps[e.Within].failed
		seen[e.Within] = true
		resolved := e.Kind == EntryEffect && (succeeded[e.Digest] || !e.Changes && slices.ContainsFunc(e.Files, func(path string) bool { return written[path] }))
		switch {
		case !resolved && (e.disappoints() || endsFailedStep):
			left = append(left, e)
		case e.Kind == EntryEffect && !e.disappoints():
			succeeded[e.Digest] = true
			for _, path := range e.Files {
				written[path] = written[path] || e.Changes
			}
		}
	}
	return left
}

// retryWith retries the first of the events, and the failures among the older ones that belong with it.
func (r reopening) retryWith(events []*Recalled, belongs func(*Recalled) bool) {
	if first := events[0]; first.Kind == EntryTask {
		r.retryFork(first.Key[:strings.LastIndexByte(first.Key, '[')+1])
		return
	}
	r.retry(events[0])
	for _, e := range events[1:] {
		if e.Kind == EntryEffect && e.failed() && belongs(e) {
			r.retryAlone(e)
		}
	}
}

// retryFork retries what ended each of the failed tasks whose keys start with fork.
func (r reopening) retryFork(fork string) {
	for _, task := range r.All {
		if rest, within := strings.CutPrefix(task.Key, fork); within && task.Kind == EntryTask && !task.Gone && !strings.Contains(rest, "[") {
			r.blame(task.Key, task.Fault)
			r.retry(task)
		}
	}
}
