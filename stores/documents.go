package stores

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Table is a set of documents. A key is a workflow's canonical path, optionally followed by
// "\x00" and more, which is how PurgeWorkflow finds it.
type Table string

// The tables.
const (
	TableApprovals Table = "approvals"
	TablePending   Table = "pending"
	TableDrafts    Table = "drafts"
	TableSchedules Table = "schedules"
	TableState     Table = "state"
	TableLearning  Table = "learning"
	// TableRevisions has the large texts that belong to learning records, so that a scan of those is quick.
	TableRevisions Table = "revisions"
)

// maxKey leaves room for the table's name under badger's limit of 65,000 bytes.
const maxKey = 60_000

func (t Table) key(key string) string { return string(t) + "\x00" + key }

// Tx is a view of the documents that no other process changes. It is valid only inside the
// function given to View or Update, which must be quick and must not call the Store.
type Tx struct {
	// Each of these three hides those before it.
	stored  reader // nil while nothing was ever folded
	logged  changes
	written changes // nil in a view
	scanErr error
	// storedSerial is the number of the last update that stored has.
	storedSerial uint64
}

// View runs read on the documents, and returns its error unchanged.
func (s *Store) View(read func(*Tx) error) error {
	var refusal error
	err := s.documents.locked(shared, func() error {
		_, err := s.transact(nil, func(tx *Tx) { refusal = read(tx) })
		return err
	})
	if err != nil {
		return fault(err)
	}
	return refusal
}

// Update runs change once, alone among all processes, and durably commits what it wrote. If
// change returns an error, nothing is written and that error is returned unchanged.
func (s *Store) Update(change func(*Tx) error) error {
	if err := s.upgrade(); err != nil {
		return fault(err)
	}
	var refusal error
	err := s.documents.locked(exclusive, func() error {
		written, first := changes{}, false
		log, err := s.transact(written, func(tx *Tx) { first, refusal = tx.stored == nil, change(tx) })
		if err != nil || refusal != nil || len(written) == 0 {
			return err
		}
		if err := s.appendChanges(&log, written); err != nil {
			return err
		}
		// The first update makes the database, which spares some later run that pause.
		if log.size >= logLimit || first {
			_ = s.foldChanges(log) // the update is safe in the log, and the next one tries again
		}
		return nil
	})
	if err != nil {
		return fault(err)
	}
	return refusal
}

// transact needs the documents' lock.
func (s *Store) transact(written changes, use func(*Tx)) (changeLog, error) {
	acknowledged, err := s.readSerial()
	if err != nil {
		return changeLog{}, err
	}
	return s.transactAfter(acknowledged, written, use)
}

// transactAfter fails unless the documents have every update up to an acknowledged one.
func (s *Store) transactAfter(acknowledged uint64, written changes, use func(*Tx)) (changeLog, error) {
	log, err := s.readChanges(acknowledged)
	if err != nil {
		return log, err
	}
	volumes, err := s.documents.volumes()
	if err != nil {
		return log, err
	}
	run := func(stored reader) error {
		tx := &Tx{stored: stored, logged: log.documents, written: written}
		if stored != nil {
			serial, err := stored.get([]byte(serialKey))
			if tx.storedSerial = decodeSerial(serial); err != nil {
				return err
			}
		}
		if err := s.join(&log, tx.storedSerial); err != nil {
			return err
		}
		use(tx)
		return tx.scanErr
	}
	if len(volumes) == 0 {
		err = run(nil)
	} else {
		err = volumes[0].read(run)
	}
	return log, err
}

func (s *Store) documentVolume() (volume, error) {
	volumes, err := s.documents.current()
	if err != nil {
		return volume{}, err
	}
	if len(volumes) > 0 {
		return volumes[0], nil
	}
	v := volume{shelf: s.documents, number: 1}
	err = v.create(func(setter) (bool, error) { return false, nil })
	return v, err
}

// Get returns a document, or nil if there is none.
func (tx *Tx) Get(t Table, key string) ([]byte, error) {
	full := t.key(key)
	if value, ok := tx.recent(full); ok || tx.stored == nil {
		return bytes.Clone(value), nil
	}
	value, err := tx.stored.get([]byte(full))
	return value, fault(err)
}

// recent looks for a document among the changes that badger lacks.
func (tx *Tx) recent(key string) (value []byte, ok bool) {
	if value, ok = tx.written[key]; !ok {
		value, ok = tx.logged[key]
	}
	return value, ok
}

// Put sets a document.
func (tx *Tx) Put(t Table, key string, value []byte) error {
	if len(value) > maxValue {
		return effect.Faultf(effect.KindLimit, "a document of %d bytes is over the limit of %d MiB", len(value), maxValue>>20)
	}
	return tx.write(t, key, append([]byte{}, value...))
}

// Delete removes a document, if there is one.
func (tx *Tx) Delete(t Table, key string) error { return tx.write(t, key, nil) }

func (tx *Tx) write(t Table, key string, value []byte) error {
	if tx.written == nil {
		return effect.Faultf(effect.KindStorage, "documents cannot be changed in a view")
	}
	if len(key) > maxKey {
		return effect.Faultf(effect.KindLimit, "a key of %d bytes is over the limit of %d", len(key), maxKey)
	}
	tx.written[t.key(key)] = value
	return nil
}

// Scan yields the keys with a prefix, in order, and their documents. If reading fails it ends
// early, and View or Update returns the failure.
func (tx *Tx) Scan(t Table, prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		err := tx.scan(t.key(prefix), func(key string, value []byte) error {
			if value != nil && !yield(key[len(t)+1:], bytes.Clone(value)) {
				return errEnough
			}
			return nil
		})
		tx.scanErr = errors.Join(tx.scanErr, unlessEnough(err))
	}
}

// scan merges the recent documents into the stored ones. A deleted one has the value nil.
func (tx *Tx) scan(prefix string, visit func(key string, value []byte) error) (stop error) {
	var recent []string
	for _, layer := range []changes{tx.logged, tx.written} {
		for key := range layer {
			if strings.HasPrefix(key, prefix) {
				recent = append(recent, key)
			}
		}
	}
	slices.Sort(recent)
	recent = slices.Compact(recent)
	nextRecent := func() {
		value, _ := tx.recent(recent[0])
		stop, recent = visit(recent[0], value), recent[1:]
	}
	if tx.stored != nil {
		err := tx.stored.scan([]byte(prefix), nil, false, func(stored, value []byte) error {
			key, hidden := string(stored), false
			for stop == nil && len(recent) > 0 && recent[0] <= key {
				hidden = recent[0] == key
				nextRecent()
			}
			if stop == nil && !hidden {
				if value == nil {
					value = []byte{}
				}
				stop = visit(key, value)
			}
			return stop
		})
		if err != nil {
			return err
		}
	}
	for stop == nil && len(recent) > 0 {
		nextRecent()
	}
	return stop
}
