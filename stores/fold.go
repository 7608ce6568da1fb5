package stores

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

const (
	// A run folds when it leaves this many finished journals, or this many bytes of them.
	foldCount = 64
	foldSize  = 2 << 20
	// A batch is folded in one visit to badger. It is closed at this many journals or bytes.
	batchCount = 256
	batchSize  = 8 << 20
)

// Fold moves every finished journal into the chain.
func (s *Store) Fold() error {
	return fault(s.upgradeAndFold())
}

func (s *Store) upgradeAndFold() error {
	if err := s.upgrade(); err != nil {
		return err
	}
	return s.history.locked(exclusive, s.fold)
}

// foldIfDue waits for nobody and reports nothing: the records are safe in their journals, and
// the next run tries again.
func (s *Store) foldIfDue(ownSize int64) {
	// Journals as small as this one reach the count before the size.
	if all, err := s.journalNames(); err != nil || len(all) < foldCount && ownSize < foldSize/foldCount || s.upgrade() != nil {
		return
	}
	_ = s.history.locked(exclusive|atOnce, func() error {
		finished, size, err := s.finishedJournals()
		if err != nil || len(finished) < foldCount && size < foldSize {
			return err
		}
		return s.foldJournals(finished)
	})
}

// fold folds the finished journals. It needs the exclusive lock.
func (s *Store) fold() error {
	finished, _, err := s.finishedJournals()
	if err != nil {
		return err
	}
	return s.foldJournals(finished)
}

func (s *Store) finishedJournals() (finished []string, size int64, err error) {
	all, err := s.journalNames()
	for _, name := range all {
		u, err := s.openJournal(name)
		if unlessMissing(err) != nil {
			return nil, 0, err
		}
		if err == nil {
			if _ = release(u.file); !u.live {
				finished, size = append(finished, name), size+u.size
			}
		}
	}
	return finished, size, err
}

func (s *Store) foldJournals(finished []string) error {
	if len(finished) > 0 {
		// A fold would hide the loss of a journal's end, and remove its receipt.
		if _, _, err := s.chainEnd(s.history); err != nil {
			return err
		}
	}
	for len(finished) > 0 {
		v, err := s.openVolume()
		if err != nil {
			return err
		}
		if finished, err = s.foldBatch(v, finished); err != nil {
			return err
		}
		s.history.compactIfDue()
	}
	return nil
}

// openVolume returns the volume to add to, starting one when the last is full. A journal never
// spans two.
func (s *Store) openVolume() (volume, error) {
	volumes, err := s.history.current()
	if err != nil {
		return volume{}, err
	}
	// A writer reads the head unchecked, and would build on a damaged one.
	h, err := lastHead(volumes)
	if err != nil {
		return volume{}, err
	}
	last, tables := volume{shelf: s.history}, int64(0)
	if len(volumes) > 0 {
		last = volumes[len(volumes)-1]
		var size volumeBytes
		if size, tables, err = last.measure(); err != nil || size.tables+size.logs < s.volumeSize || h.Partial != "" {
			return last, err
		}
		s.makePruningDue()
		// It is read for years and not written again. If this fails, it is only slower.
		if tables > s.volumeSize/(s.history.memtable/2)+1 {
			_ = last.rewrite(nil, nil)
		}
	}
	next := volume{shelf: s.history, number: last.number + 1}
	err = next.create(func(set setter) (bool, error) { return false, h.put(set) })
	return next, err
}

// foldBatch folds and removes some of the journals, and returns the others.
func (s *Store) foldBatch(v volume, journals []string) (rest []string, err error) {
	var batch []*unfolded
	defer func() { closeJournals(batch) }()
	f := folder{dir: s.history.dir}
	err = v.write(func(db *badger.DB) (err error) {
		f.db, f.txn = db, db.NewTransaction(true)
		defer func() { f.txn.Discard() }()
		if f.head, err = readHead(transaction{f.txn}); err != nil {
			return err
		}
		rest = f.head.waiting(journals)
		// The head forgets the last batch only once its removal is durable.
		if err := s.removeJournals(f.head.Done); err != nil {
			return err
		}
		f.head.Done = nil
		for size := int64(0); len(rest) > 0 && len(batch) < batchCount && size < batchSize; rest = rest[1:] {
			u, err := s.openJournal(rest[0])
			if errors.Is(err, os.ErrNotExist) {
				continue
			}
			if err != nil {
				return err
			}
			if batch = append(batch, u); !u.live {
				size += u.size
				if err := f.addJournal(u); err != nil {
					return err
				}
			}
		}
		return f.commit()
	})
	if err != nil {
		return nil, err
	}
	return rest, s.removeJournals(f.head.Done)
}

func (s *Store) removeJournals(done []string) error {
	return removeEntries(s.path(journalsDir), func(name string) bool {
		journal, _ := parseReceipt(name)
		return slices.Contains(done, cmp.Or(journal, name))
	})
}

// folder adds records to the chain. Each transaction holds a block, the rows of the runs that
// end in it and the head, so a fold can stop after any of them.
type folder struct {
	dir     string
	db      *badger.DB
	txn     *badger.Txn
	head    head
	block   block
	indexed int   // bytes of index in the transaction
	written int64 // bytes committed, which may still have to reach a table
}

func (f *folder) addJournal(u *unfolded) error {
	folded := f.head.foldedOf(u.name)
	seq := f.head.Seq - uint64(folded)
	f.head.Partial, f.head.Count = u.name, folded
	runs := openRuns{}
	err := u.read(func(r *Record, _ int64) error {
		seq++
		r.Seq = seq
		ended := runs.note(r)
		if seq <= f.head.Seq {
			return nil
		}
		f.link(r)
		if ended != nil {
			n, err := ended.index(transaction{f.txn})
			if err != nil {
				return err
			}
			f.indexed += n
		}
		// With one more record and row, these still fit badger's limit on a transaction.
		if len(f.block.data) < blockSize && f.indexed < blockSize/2 {
			return nil
		}
		return f.commit()
	})
	f.head.Partial, f.head.Count, f.head.Done = "", 0, append(f.head.Done, u.name)
	return err
}

func (f *folder) link(r *Record) {
	var salt [saltSize]byte
	rand.Read(salt[:])
	e := entry{Record: *r, proof: string(salt[:])}
	f.head.Link = e.linkAfter(f.head.Link)
	e.mark = string(f.head.Link[:markSize])
	f.block.add(&e)
	f.head.Seq, f.head.Count, f.head.Latest = r.Seq, f.head.Count+1, max(f.head.Latest, r.Time.UnixNano())
}

func (f *folder) commit() error {
	size := int64(len(f.block.data) + f.indexed)
	f.written += size
	if err := needRoom(f.dir, size+min(f.written, f.db.Opts().MemTableSize)); err != nil {
		return err
	}
	if len(f.block.data) > 0 {
		if err := f.txn.Set(blockKey(f.head.Seq), f.block.data); err != nil {
			return err
		}
	}
	if err := f.head.put(f.txn.Set); err != nil {
		return err
	}
	err := f.txn.Commit()
	f.txn, f.block, f.indexed = f.db.NewTransaction(true), block{}, 0
	return err
}
