package approvals

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/stores/documents"
)

// StateKey is where the store keeps one key of a workflow's state.
func StateKey(path, key string) string { return path + "\x00" + key }

// Values returns the committed state of the workflow at a canonical path.
func (s *Store) Values(path string) (Values, error) {
	values, prefix := Values{}, StateKey(path, "")
	return values, s.store.Documents.View(func(tx *documents.Tx) error {
		for key, value := range tx.Scan(documents.State, prefix) {
			values[strings.TrimPrefix(key, prefix)] = slices.Clone(value)
		}
		return nil
	})
}

// inheritState gives a workflow that has moved the state that it had.
func inheritState(tx *documents.Tx, from, to string) error {
	values := map[string][]byte{}
	for key, value := range tx.Scan(documents.State, StateKey(from, "")) {
		values[to+strings.TrimPrefix(key, from)] = slices.Clone(value)
	}
	for key, value := range values {
		if err := tx.Put(documents.State, key, value); err != nil {
			return err
		}
	}
	return nil
}

// Values is a workflow's state, or changes to it, in which nil removes a key.
type Values map[string]json.RawMessage
