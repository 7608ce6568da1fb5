package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/modules/notify"
)

// kindQuestion is the kind of an incident that is no problem: a run waits for an answer. Each has a source of its own.
const kindQuestion = "question"

// Question reports whether the incident is a run that waits for an answer.
func (in *Incident) Question() bool { return in.Kind == kindQuestion }

// ask tells of a question at once, whatever else has been told, and again only when a reminder is due.
func (sd *Sender) ask(ctx context.Context, s Subject, t Problem) error {
	now, source := sd.Now(), kindQuestion+" "+cmp.Or(t.Run, s.Resume)
	return sd.post(ctx, s, func(state *alertState) {
		msg := &message{Source: source, Title: t.Title, Text: t.Text, Run: t.Run, Urgency: notify.High, Chain: s.chain()}
		if in := state.Incidents[source]; in == nil {
			state.Incidents[source] = &Incident{
				Workflow: s.Workflow, Path: s.Path, Run: t.Run, Kind: kindQuestion, Title: t.Title, Since: now, Count: 1, Told: 1, ToldAt: now,
				Elsewhere: s.Resume != "",
			}
			state.add(msg, now)
		} else if sd.reminderDue(in, now) {
			msg.Text += ackLine + s.Workflow
			state.remind(in, msg, now)
		}
	})
}

// Answered forgets the questions of a workflow at which no run waits any more, which ends their escalation.
// One that may still wait elsewhere is at least told once.
func (sd *Sender) Answered(path string) error {
	state, err := sd.read(path)
	var over []string
	for source, in := range state.Incidents {
		if in.Question() && !sd.asks(path, in.Run) {
			over = append(over, source)
		}
	}
	if over == nil {
		return err
	}
	_, err = sd.edit(path, func(state *alertState) {
		for _, source := range over {
			if in := state.Incidents[source]; in != nil {
				state.withdraw(source, !in.Elsewhere)
				delete(state.Incidents, source)
			}
		}
	})
	return err
}

// asks reports whether a run is parked at a question.
func (sd *Sender) asks(path, run string) bool {
	return sd.parkedFor(path, run, approvals.WaitConfirm, approvals.WaitQuestion)
}

func (sd *Sender) parkedFor(path, run string, waits ...approvals.Wait) bool {
	parked, _ := sd.Guard.Parked(path) // an alert goes out in any case
	return slices.ContainsFunc(parked, func(r *approvals.Request) bool { return r.Run == run && slices.Contains(waits, r.Waits) })
}

// holdsOthers reports whether a parked run of the subject keeps later ones from starting.
func (s Subject) holdsOthers() bool { return strings.HasPrefix(s.Source, entrySource) }
