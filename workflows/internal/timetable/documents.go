package timetable

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

func decode(path string, data []byte, err error) (*Timetable, error) {
	t := &Timetable{Path: path}
	if data != nil && err == nil {
		if err = json.Unmarshal(data, t); err != nil {
			err = effect.Faultf(effect.KindStorage, "the schedules of %s cannot be read: %v", path, err).Hintf("remove them with: wfa data purge schedules")
		}
	}
	return t, err
}

// Load returns the timetable of the workflow at a canonical path, which is empty if it has none.
func (ts *Store) Load(path string) (*Timetable, error) {
	data, err := ts.DB.Get(stores.TableSchedules, path)
	return decode(path, data, err)
}

// LoadEach is Load for several workflows, in one visit to the store.
func (ts *Store) LoadEach(paths []string) (all []*Timetable, err error) {
	err = ts.DB.View(func(tx *stores.Tx) error {
		for _, path := range paths {
			data, err := tx.Get(stores.TableSchedules, path)
			t, err := decode(path, data, err)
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
	err = ts.DB.View(func(tx *stores.Tx) error {
		for key, data := range tx.Scan(stores.TableSchedules, "") {
			if strings.Contains(key, "\x00") {
				continue
			}
			t, err := decode(key, data, nil)
			if err != nil {
				return err
			}
			all = append(all, t)
		}
		return nil
	})
	return all, err
}

// Edit changes a timetable within a transaction, and has daemons notice.
func (ts *Store) Edit(tx *stores.Tx, path string, change func(*Timetable) error) error {
	stored, err := tx.Get(stores.TableSchedules, path)
	t, err := decode(path, stored, err)
	if err != nil {
		return err
	}
	if err := change(t); err != nil {
		return err
	}
	if stored == nil && t.Entries == nil && len(t.Routes.Channels()) == 0 {
		return nil
	}
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	// A daemon that sees the stamp waits for this transaction before it reads.
	return cmp.Or(tx.Put(stores.TableSchedules, path, data), ts.Stamp(StampTimetables))
}

// Update is Edit in a transaction of its own. It returns the timetable as it then is.
func (ts *Store) Update(path string, change func(*Timetable) error) (changed *Timetable, err error) {
	err = ts.DB.Update(func(tx *stores.Tx) error {
		return ts.Edit(tx, path, func(t *Timetable) error { changed = t; return change(t) })
	})
	return changed, err
}
