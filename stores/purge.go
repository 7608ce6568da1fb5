package stores

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// purge says what to remove: a category, or else all of the workflow at Path. It is on disk
// until it is done, and every step of it can be repeated.
type purge struct {
	Category string `json:"category"`
	Path     []byte `json:"path"`
	Actor    string `json:"actor"`
}

// Purge removes a category of Usage, or "all", and records that in the audit. "runs" takes the
// list of runs and their files; "audit" takes the text of every record but those of purges.
// It refuses while a run that may be using the data is live.
func (s *Store) Purge(category, actor string) error {
	var known []string
	for _, c := range categories() {
		known = append(known, c.Name)
	}
	if category != categoryAll && !slices.Contains(known, category) {
		return effect.Faultf(effect.KindUsage, "there is no category of data called %q", category).
			Hintf("choose from %s, or all", strings.Join(known, ", "))
	}
	return s.startPurge(purge{Category: category, Actor: actor})
}

// PurgeWorkflow removes the documents, runs, files and record texts of the workflow at a
// canonical path, leaving no byte of them in any file. The audit records a purge and does not
// name the workflow. It refuses while that workflow is running.
func (s *Store) PurgeWorkflow(path, actor string) error {
	if path == "" {
		return effect.Faultf(effect.KindUsage, "no workflow was named to purge")
	}
	return s.startPurge(purge{Path: []byte(path), Actor: actor})
}

func (s *Store) startPurge(p purge) error {
	if err := needWritable(s.dir); err != nil {
		return fault(err)
	}
	return fault(withLock(s.dir, exclusive, func() error {
		if err := s.finishPurge(); err != nil {
			return err
		}
		if err := s.refuseIfLive(p); err != nil {
			return err
		}
		plan, err := json.Marshal(p)
		if err != nil {
			return err
		}
		err = s.writeFile(purgingFile, plan)
		// A purge is how a person makes room, and the files of runs can go without any.
		if diskFull(err) && p.takes(categoryRuns) {
			if err = s.dropRunFiles(everyEntry); err == nil {
				err = s.writeFile(purgingFile, plan)
			}
		}
		if err != nil {
			return err
		}
		if err = s.carryOut(p); err != nil {
			// The caller hears of this failure, so no later command goes on with the purge unasked.
			_ = os.Remove(s.path(purgingFile))
		}
		return err
	}))
}

// resumePurge finishes a purge whose process died.
func (s *Store) resumePurge() error {
	if _, err := os.Stat(s.path(purgingFile)); err != nil {
		return unlessMissing(err)
	}
	if err := withLock(s.dir, exclusive|atOnce, s.finishPurge); !errors.Is(err, errTaken) {
		return err
	}
	return nil
}

func (s *Store) finishPurge() error {
	plan, err := os.ReadFile(s.path(purgingFile))
	if err != nil {
		return unlessMissing(err)
	}
	var p purge
	if err := json.Unmarshal(plan, &p); err != nil {
		return effect.Faultf(effect.KindStorage, "%s is damaged", s.path(purgingFile)).Hintf("remove it, and purge again")
	}
	if err := s.refuseIfLive(p); err != nil {
		return err
	}
	return s.carryOut(p)
}

func (p purge) takes(category string) bool {
	return p.Category == category || p.Category == categoryAll
}

func (p purge) takesWorkflow(path string) bool { return p.Category == "" && string(p.Path) == path }

func (p purge) takesRun(path string) bool { return p.takes(categoryRuns) || p.takesWorkflow(path) }

func (p purge) takesDocument(key []byte) bool {
	if string(key) == serialKey {
		return false
	}
	table, rest, _ := bytes.Cut(key, []byte{0})
	path, _, _ := bytes.Cut(rest, []byte{0})
	return p.takes(categoryAll) || p.takesWorkflow(string(path)) || slices.ContainsFunc(categories(), func(c Category) bool {
		return p.takes(c.Name) && slices.Contains(c.tables, Table(table))
	})
}

func (s *Store) refuseIfLive(p purge) error {
	inUse := slices.ContainsFunc(categories(), func(c Category) bool { return p.takes(c.Name) && c.folders != nil })
	return s.withSnapshot(func(snap *snapshot) error {
		var refusal error
		err := snap.unfoldedRuns(func(r Run, u *unfolded) {
			if u.live && (inUse || p.takesWorkflow(r.Path)) {
				refusal = effect.Faultf(effect.KindUsage, "cannot purge while %s is running (run %s)", r.Workflow, r.ID).
					Hintf("wait for it to end, or stop it")
			}
		})
		return errors.Join(err, refusal)
	})
}

func (s *Store) carryOut(p purge) error {
	// A purge that damage would stop halfway does not begin.
	if err := cmp.Or(s.checkDocuments(), s.checkHistory()); err != nil {
		return err
	}
	if err := s.upgrade(); err != nil {
		return err
	}
	if p.takes(categoryAll) {
		if err := os.RemoveAll(s.path(damagedDir)); err != nil {
			return err
		}
	}
	for _, area := range areas() {
		own := workflowFolder(string(p.Path))
		if err := removeEntries(s.path(area), func(name string) bool { return p.takes(area) || p.Category == "" && name == own }); err != nil {
			return err
		}
	}
	if err := s.purgeInline(p); err != nil {
		return err
	}
	if err := s.history.locked(exclusive, func() error { return s.purgeHistory(p) }); err != nil {
		return err
	}
	if err := s.documents.locked(exclusive, func() error { return s.purgeDocuments(p) }); err != nil {
		return err
	}
	// The old generations must not come back.
	if err := cmp.Or(syncDir(s.history.dir), syncDir(s.documents.dir)); err != nil {
		return err
	}
	if err := os.Remove(s.path(purgingFile)); err != nil {
		return err
	}
	return syncDir(s.dir)
}

// purgeDocuments rewrites even if nothing matches, since deleted documents linger in old tables.
func (s *Store) purgeDocuments(p purge) error {
	log, err := s.transact(nil, func(*Tx) {})
	if err == nil {
		// A new serial number makes every copy of the log or of a cache file out of date.
		err = s.appendChanges(&log, changes{})
	}
	if err == nil {
		err = s.foldChanges(log)
	}
	if err == nil {
		err = removeEntries(s.path(cacheDir), everyEntry)
	}
	if err != nil {
		return err
	}
	volumes, err := s.documents.current()
	if err != nil || len(volumes) == 0 {
		return err
	}
	return volumes[0].rewrite(p.takesDocument, nil)
}
