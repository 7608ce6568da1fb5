package alert

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/stores"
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

func readState(data []byte, err error) (*alertState, error) {
	state := &alertState{Incidents: map[string]*Incident{}}
	if data != nil && err == nil {
		err = json.Unmarshal(data, state)
	}
	return state, err
}

func editState(tx *stores.Tx, path string, change func(*alertState)) (*alertState, error) {
	state, err := readState(tx.Get(stores.TableSchedules, path+stateSuffix))
	if err != nil {
		return nil, err
	}
	change(state)
	data, _ := json.Marshal(state)
	return state, tx.Put(stores.TableSchedules, path+stateSuffix, data)
}

func (sd *Sender) read(path string) (*alertState, error) {
	return readState(sd.Store.Get(stores.TableSchedules, path+stateSuffix))
}

func (sd *Sender) edit(path string, change func(*alertState)) (state *alertState, err error) {
	err = sd.Store.Update(func(tx *stores.Tx) error {
		state, err = editState(tx, path, change)
		return err
	})
	return state, err
}

// states reads every state, by its workflow's path.
func (sd *Sender) states() (map[string]*alertState, error) {
	all := map[string]*alertState{}
	err := sd.Store.View(func(tx *stores.Tx) (err error) {
		for key, data := range tx.Scan(stores.TableSchedules, "") {
			if path, ok := strings.CutSuffix(key, stateSuffix); ok {
				if all[path], err = readState(data, nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return all, err
}
