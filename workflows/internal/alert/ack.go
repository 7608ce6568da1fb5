package alert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/stores"
)

// Ack acknowledges the alerts of the workflow at path, or for "" of all. That
// stops their escalation and reminders. It returns what it acknowledged.
func (o *Office) Ack(path string) ([]Incident, error) {
	return o.AckIf(path, func(*Incident) bool { return true })
}

// Version tells an incident from the others of its workflow, and from a later one of the same kind.
func (in Incident) Version() string {
	return fmt.Sprint(in.Since.UnixNano(), " ", in.Kind, " ", in.Title)
}

// AckIf is [Office.Ack] for the incidents that are picked.
func (o *Office) AckIf(path string, picked func(*Incident) bool) ([]Incident, error) {
	all, err := o.desks()
	acked := []Incident{}
	for _, at := range slices.Sorted(maps.Keys(all)) {
		if err != nil || path != "" && at != path || len(all[at].Incidents) == 0 {
			continue
		}
		var records []stores.Record
		_, err = o.edit(at, func(d *desk) {
			for _, source := range slices.Sorted(maps.Keys(d.Incidents)) {
				if in := d.Incidents[source]; in.Told > 0 && !in.Acked && picked(in) {
					in.Acked = true
					d.withdraw(source, true)
					acked = append(acked, *in)
					records = append(records, stores.Record{
						Time: o.Now(), Kind: stores.KindApproval, Workflow: in.Workflow, Path: at, Actor: o.Guard.Actor(),
						Call: "ack", Summary: "acknowledged: " + in.Title, Status: stores.StatusSuccess,
					})
				}
			}
		})
		if err == nil && records != nil {
			err = o.Store.Log(records...)
		}
	}
	return acked, err
}

// Unacknowledged lists the incidents that [Office.Ack] would acknowledge, oldest first.
func (o *Office) Unacknowledged() (open []Incident, err error) {
	all, err := o.desks()
	if err != nil {
		return nil, err
	}
	for _, d := range all {
		for _, in := range d.Incidents {
			if in.Told > 0 && !in.Acked {
				open = append(open, *in)
			}
		}
	}
	slices.SortFunc(open, func(a, b Incident) int { return a.Since.Compare(b.Since) })
	return open, nil
}

// Settled stops the escalation of what a new approval or a resume has settled.
func Settled(tx *stores.Tx, path string) error {
	if data, err := tx.Get(stores.TableSchedules, path+deskSuffix); data == nil {
		return err
	}
	_, err := editDesk(tx, path, func(d *desk) {
		for source, in := range d.Incidents {
			if strings.HasPrefix(in.Kind, stores.StatusWaiting) || source == SourceApproval {
				// Should it come back, it is a new trouble.
				in.Acked, in.Kind = true, ""
				d.withdraw(source, true)
			}
		}
	})
	return err
}
