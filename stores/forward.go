package stores

import "github.com/workflow-automator/wfa/stores/documents"

// Tx is [documents.Tx], for callers that do not import that package yet. So is the rest of this file.
type Tx = documents.Tx

// Table is [documents.Table].
type Table = documents.Table

// The tables, and the limit of an update.
const (
	TableApprovals = documents.Approvals
	TablePending   = documents.Pending
	TableDrafts    = documents.Drafts
	TableSchedules = documents.Schedules
	TableState     = documents.State
	TableLearning  = documents.Learning
	TableRevisions = documents.Revisions
	MaxUpdate      = documents.MaxUpdate
)

// Get is [documents.DB.Get].
func (s *Store) Get(t Table, key string) ([]byte, error) { return s.Documents.Get(t, key) }

// View is [documents.DB.View].
func (s *Store) View(read func(*Tx) error) error { return s.Documents.View(read) }

// Update is [documents.DB.Update].
func (s *Store) Update(change func(*Tx) error) error { return s.Documents.Update(change) }
