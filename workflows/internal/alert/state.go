package alert

import (
	"time"

	"github.com/workflow-automator/wfa/stores/documents"
)

const stateSuffix = "\x00alerts"

// alertState is the stored state of one workflow's alerts.
type alertState struct {
	Workflow  string               `json:"workflow"`
	Incidents map[string]*Incident `json:"incidents"`
	Outbox    []*message           `json:"outbox"`
	LastID    int                  `json:"last_id"`
	// Openings are the times of the last alerts.
	Openings []time.Time `json:"openings"`
	// NoticeAt is when a missed run was last told of or, on the state of no workflow, a digest sent.
	NoticeAt time.Time `json:"notice_at,omitzero"`
	// Expiry is the end of the approval that a digest has named.
	Expiry time.Time `json:"expiry,omitzero"`
}

func readState(from documents.Source, path string) (*alertState, error) {
	state := &alertState{Incidents: map[string]*Incident{}}
	_, err := documents.Read(from, documents.Schedules, path+stateSuffix, state)
	return state, err
}

func editState(tx *documents.Tx, path string, change func(*alertState)) (*alertState, error) {
	state, err := readState(tx, path)
	if err != nil {
		return nil, err
	}
	change(state)
	return state, documents.Put(tx, documents.Schedules, path+stateSuffix, state)
}

func (sd *Sender) read(path string) (*alertState, error) {
	return readState(sd.Store.Documents, path)
}

func (sd *Sender) edit(path string, change func(*alertState)) (state *alertState, err error) {
	err = sd.Store.Documents.Update(func(tx *documents.Tx) error {
		state, err = editState(tx, path, change)
		return err
	})
	return state, err
}

// states reads every state, by its workflow's path.
func (sd *Sender) states() (map[string]*alertState, error) {
	all := map[string]*alertState{}
	stored, err := documents.List[alertState](sd.Store.Documents, documents.Schedules, stateSuffix)
	for _, e := range stored {
		all[e.Path] = e.Value
	}
	return all, err
}
