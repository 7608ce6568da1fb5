package alert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

// Ack acknowledges the alerts of the workflow at path, or for "" of all. That
// stops their escalation and reminders. It returns what it acknowledged.
func (sd *Sender) Ack(path string) ([]Incident, error) {
	return sd.AckIf(path, func(*Incident) bool { return true })
}

// Version tells an incident from the others of its workflow, and from a later one of the same kind.
func (in Incident) Version() string {
	return fmt.Sprint(in.Since.UnixNano(), " ", in.Kind, " ", in.Title)
}

// AckIf is [Sender.Ack] for the incidents that are picked.
func (sd *Sender) AckIf(path string, picked func(*Incident) bool) ([]Incident, error) {
	all, err := sd.states()
	acked := []Incident{}
	for _, at := range slices.Sorted(maps.Keys(all)) {
		if err != nil || path != "" && at != path || len(all[at].Incidents) == 0 {
			continue
		}
		var records []stores.Record
		_, err = sd.edit(at, func(state *alertState) {
			for _, source := range slices.Sorted(maps.Keys(state.Incidents)) {
				if in := state.Incidents[source]; in.Told > 0 && !in.Acked && picked(in) {
					in.Acked = true
					state.withdraw(source, true)
					acked = append(acked, *in)
					records = append(records, stores.Record{
						Time: sd.Now(), Kind: stores.KindApproval, Workflow: in.Workflow, Path: at, Actor: sd.Guard.Actor(),
						Call: "ack", Summary: "acknowledged: " + in.Title, Status: stores.StatusSuccess,
					})
				}
			}
		})
		if err == nil && records != nil {
			err = sd.Store.Log(records...)
		}
	}
	return acked, err
}

// Unacknowledged lists the incidents that [Sender.Ack] would acknowledge, oldest first.
func (sd *Sender) Unacknowledged() (open []Incident, err error) {
	all, err := sd.states()
	if err != nil {
		return nil, err
	}
	for _, state := range all {
		for _, in := range state.Incidents {
			if in.Told > 0 && !in.Acked {
				open = append(open, *in)
			}
		}
	}
	slices.SortFunc(open, func(a, b Incident) int { return a.Since.Compare(b.Since) })
	return open, nil
}

// Settled stops the escalation of what a new approval or a resume has settled.
func Settled(tx *documents.Tx, path string) error {
	if state, err := documents.Get[alertState](tx, documents.Schedules, path+stateSuffix); state == nil {
		return err
	}
	_, err := editState(tx, path, func(state *alertState) {
		for source, in := range state.Incidents {
			if strings.HasPrefix(in.Kind, stores.StatusWaiting) || source == SourceApproval {
				// Should it come back, it is a new problem.
				in.Acked, in.Kind = true, ""
				state.withdraw(source, true)
			}
		}
	})
	return err
}
