package approvals

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/stores"
)

const (
	// lately is how long a grant must lie idle to count as unused.
	lately = 30 * 24 * time.Hour
	// useGrain is how exact the time of a use is, so that most runs write nothing.
	useGrain = 24 * time.Hour
	// anyRun stands among the grants' IDs for a run that succeeded.
	anyRun = "run"
)

// GrantUse is a grant, and when a run last needed it, to within a day.
type GrantUse struct {
	policy.Grant
	Last time.Time `json:"last_used,omitzero"`
	// Unused is set if runs have succeeded lately and none has needed it.
	Unused bool `json:"unused"`
}

// Uses tells when the workflow at a canonical path last needed each of some grants.
func (s *Store) Uses(path string, grants policy.Grants) []GrantUse {
	_, last := s.lastUses(path)
	since := s.settings.Now().Add(-lately)
	uses := make([]GrantUse, len(grants))
	for i, grant := range grants {
		at := last[grant.ID()]
		uses[i] = GrantUse{grant, at, last[anyRun].After(since) && at.Before(since)}
	}
	return uses
}

// lastUses reads a file that only advises a person. If it is missing or torn, no grant counts as unused.
func (s *Store) lastUses(path string) (file string, last map[string]time.Time) {
	file, last = filepath.Join(s.store.Folder(stores.AreaGrants, path), "used"), map[string]time.Time{}
	data, _ := os.ReadFile(file)
	_ = json.Unmarshal(data, &last)
	return file, last
}

// NoteUses notes that a run has needed some grants, and whether it ran whole and succeeded.
func (s *Store) NoteUses(path string, needed policy.Grants, succeeded bool) {
	file, last := s.lastUses(path)
	now, changed := s.settings.Now(), false
	note := func(id string) {
		if now.Sub(last[id]) >= useGrain {
			last[id], changed = now, true
		}
	}
	for _, grant := range needed {
		note(grant.ID())
	}
	if succeeded {
		note(anyRun)
	}
	if changed && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		data, _ := json.Marshal(last)
		_ = os.WriteFile(file, data, 0o600) // the next run tries again
	}
}
