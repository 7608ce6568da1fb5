package timetable

import (
	"cmp"

	"github.com/workflow-automator/wfa/stores/documents"
)

// read returns an empty timetable if none is stored.
func read(from documents.Source, path string) (t *Timetable, stored bool, err error) {
	t = &Timetable{Path: path}
	stored, err = documents.Read(from, documents.Schedules, path, t)
	return t, stored, err
}

// Load returns the timetable of the workflow at a canonical path, which is empty if it has none.
func (ts *Store) Load(path string) (*Timetable, error) {
	t, _, err := read(ts.DB.Documents, path)
	return t, err
}

// LoadEach is Load for several workflows, in one visit to the store.
func (ts *Store) LoadEach(paths []string) (all []*Timetable, err error) {
	err = ts.DB.Documents.View(func(tx *documents.Tx) error {
		for _, path := range paths {
			t, _, err := read(tx, path)
			if err != nil {
				return err
			}
			all = append(all, t)
		}
		return nil
	})
	return all, err
}

// All returns every timetable, ordered by path.
func (ts *Store) All() (all []*Timetable, err error) {
	stored, err := documents.List[Timetable](ts.DB.Documents, documents.Schedules, "")
	for _, e := range stored {
		all = append(all, e.Value)
	}
	return all, err
}

// Edit changes a timetable within a transaction, and has daemons notice.
func (ts *Store) Edit(tx *documents.Tx, path string, change func(*Timetable) error) error {
	t, stored, err := read(tx, path)
	if err != nil {
		return err
	}
	if err := change(t); err != nil {
		return err
	}
	if !stored && t.Entries == nil && len(t.Routes.Channels()) == 0 {
		return nil
	}
	// A daemon that sees the stamp waits for this transaction before it reads.
	return cmp.Or(documents.Put(tx, documents.Schedules, path, t), ts.Stamp(StampTimetables))
}

// Update is Edit in a transaction of its own. It returns the timetable as it then is.
func (ts *Store) Update(path string, change func(*Timetable) error) (changed *Timetable, err error) {
	err = ts.DB.Documents.Update(func(tx *documents.Tx) error {
		return ts.Edit(tx, path, func(t *Timetable) error { changed = t; return change(t) })
	})
	return changed, err
}
