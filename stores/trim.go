package stores

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// trim removes the oldest volumes of a history that is over its size. While a purge or a
// verification is under way, it gives errTaken.
func (s *Store) trim() error {
	if doomed, err := s.surplusVolumes(); err == nil && len(doomed) == 0 {
		return nil
	}
	if err := s.upgrade(); err != nil {
		return err
	}
	return withLock(s.dir, exclusive|atOnce, func() error {
		var gone map[string]bool
		err := s.history.locked(exclusive, func() (err error) {
			gone, err = s.trimVolumes()
			return err
		})
		if err != nil || len(gone) == 0 {
			return err
		}
		return s.dropRunFiles(func(id string) bool { return gone[id] })
	})
}

// trimVolumes returns the ids of the runs that went. The chain states the trim, and the head names
// its new start, before any volume goes, so that it verifies at every moment.
func (s *Store) trimVolumes() (map[string]bool, error) {
	doomed, err := s.surplusVolumes()
	if err != nil || len(doomed) == 0 {
		return nil, err
	}
	last, err := lastHead(doomed)
	if err != nil {
		return nil, err
	}
	gone := map[string]bool{}
	for _, v := range doomed {
		err := v.read(func(txn reader) error {
			return txn.scan([]byte{keyID}, nil, false, func(key, _ []byte) error { gone[string(key[1:])] = true; return nil })
		})
		if err != nil {
			return nil, err
		}
	}
	if err := s.moveBase(last); err != nil {
		return nil, err
	}
	if err := s.history.forget(func(number int) bool { return number <= doomed[len(doomed)-1].number }); err != nil {
		return nil, err
	}
	volumes, err := s.history.current()
	if err != nil {
		return nil, err
	}
	for _, v := range volumes[:len(doomed)] {
		// Under any other name it is no volume, however much of it a kill leaves.
		if err := os.Rename(v.dir(), v.shelf.draft()); err != nil {
			return nil, err
		}
		if err := removeEntries(s.history.dir, func(name string) bool { return name == filepath.Base(s.history.draft()) }); err != nil {
			return nil, err
		}
	}
	return gone, nil
}

// surplusVolumes returns the oldest volumes, without which the rest fit the audit's size. The newest always stays.
func (s *Store) surplusVolumes() ([]volume, error) {
	volumes, err := s.history.volumes()
	var total int64
	for i := len(volumes) - 1; i >= 0 && err == nil; i-- {
		var size volumeBytes
		size, _, err = volumes[i].measure()
		if total += size.tables + size.logs; total > s.keep.AuditSize && err == nil {
			return volumes[:min(i+1, len(volumes)-1)], nil
		}
	}
	return nil, err
}

// moveBase has the chain start after an earlier head.
func (s *Store) moveBase(after head) error {
	// A journal never spans two volumes, so one that is partly folded is finished first.
	if err := s.fold(); err != nil {
		return err
	}
	start := base{Seq: after.Seq, Link: hex.EncodeToString(after.Link[:])}
	summary := fmt.Sprintf("trimmed the audit up to record %d (%s), to keep it within audit.max_size", after.Seq, time.Unix(0, after.Latest).UTC().Format(time.RFC3339))
	if _, err := s.recordPurge("wfa", summary, purgeDetail{Base: start}); err != nil {
		return err
	}
	volumes, err := s.history.current()
	if err != nil {
		return err
	}
	return volumes[len(volumes)-1].write(func(db *badger.DB) error {
		return db.Update(func(txn *badger.Txn) error {
			h, err := readHead(transaction{txn})
			if h.Base = start; err != nil {
				return err
			}
			return h.put(txn.Set)
		})
	})
}
