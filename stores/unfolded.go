package stores

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// unfolded is a journal as it was when opened. It stays readable after a fold removes it.
type unfolded struct {
	name   string
	file   *os.File
	size   int64
	live   bool
	folded int // how many of its records an unfinished fold put in the chain
}

// journalNames lists the journals, oldest first, without strays such as .DS_Store.
func (s *Store) journalNames() ([]string, error) {
	all, err := names(s.path(journalsDir))
	if err == nil && len(all) == 0 {
		_, err = os.Stat(s.path(journalsDir))
	}
	err = unreadable(s.path(journalsDir), err)
	return slices.DeleteFunc(all, func(name string) bool { return strings.HasPrefix(name, ".") }), err
}

// openJournal keeps a shared lock on a journal that is not live, so that a run which has made
// the file but not yet locked it cannot write there.
func (s *Store) openJournal(name string) (*unfolded, error) {
	file, err := os.Open(s.path(journalsDir, name))
	if err != nil {
		return nil, err
	}
	err = flock(file, shared|atOnce)
	u := &unfolded{name: name, file: file, live: errors.Is(err, errTaken)}
	if err == nil || u.live {
		var info os.FileInfo
		if info, err = file.Stat(); err == nil {
			u.size = info.Size()
			return u, nil
		}
	}
	_ = release(file)
	return nil, err
}

func closeJournals(journals []*unfolded) {
	for _, u := range journals {
		_ = release(u.file)
	}
}

// read visits every record with its offset. For each run that died with no end record it adds
// one, at offset u.size, which is the same on every reading.
func (u *unfolded) read(visit func(r *Record, offset int64) error) error {
	open := map[string]Record{}
	var last time.Time
	end, err := readFrames(u.file, 0, u.size, func(r *Record, offset int64) error {
		switch last = r.Time; r.Kind {
		case KindRunStart:
			open[r.Run] = *r
		case KindRunEnd:
			delete(open, r.Run)
		}
		return visit(r, offset)
	})
	if err != nil || u.live {
		return err
	}
	if err := u.checkRest(end); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		start := open[id]
		end := Record{
			Time: last, Kind: KindRunEnd, Run: id, Workflow: start.Workflow, Path: start.Path,
			Status: StatusInterrupted, Error: "wfa stopped before the run ended",
		}
		if err := visit(&end, u.size); err != nil {
			return err
		}
	}
	return nil
}

// checkRest fails if what follows the last whole frame is damage, which would hide the records after it.
func (u *unfolded) checkRest(end int64) error {
	rest := make([]byte, u.size-end)
	if _, err := u.file.ReadAt(rest, end); err != nil || torn(rest, end) {
		return unlessTorn(err)
	}
	return damagef(u.file.Name(), "has a record at byte %d that was changed", end)
}

// forward visits the records that are not in the chain, oldest first.
func (u *unfolded) forward(visit func(r *Record, offset int64) error) error {
	seen := 0
	return u.read(func(r *Record, offset int64) error {
		if seen++; seen <= u.folded {
			return nil
		}
		return visit(r, offset)
	})
}

// backward visits the same records newest first, holding one stretch of the file at a time.
func (u *unfolded) backward(visit func(*Record) error) error {
	var starts []int64
	var stretch []Record
	err := u.forward(func(r *Record, offset int64) error {
		if offset < u.size && (starts == nil || offset-starts[len(starts)-1] >= blockSize) {
			starts, stretch = append(starts, offset), stretch[:0]
		}
		stretch = append(stretch, *r)
		return nil
	})
	for i := len(starts) - 1; err == nil; i-- {
		for at := range slices.Backward(stretch) {
			if err := visit(&stretch[at]); err != nil {
				return err
			}
		}
		if i <= 0 {
			break
		}
		stretch = stretch[:0]
		_, err = readFrames(u.file, starts[i-1], starts[i], func(r *Record, _ int64) error {
			stretch = append(stretch, *r)
			return nil
		})
	}
	return err
}

// snapshot is the history at one moment: the chain up to head, and the journals beyond it.
// It holds no lock, and later folds do not change it.
type snapshot struct {
	shelf    shelf
	head     head
	volumes  []int
	journals []*unfolded // oldest first
}

// withSnapshot runs work on the history as it is now.
func (s *Store) withSnapshot(work func(*snapshot) error) error { return s.snapshotOf(s.history, work) }

// snapshotOf is withSnapshot for a variant of the history's shelf.
func (s *Store) snapshotOf(history shelf, work func(*snapshot) error) error {
	snap := &snapshot{shelf: history}
	defer func() { closeJournals(snap.journals) }()
	if err := history.locked(shared, func() error { return s.fill(snap) }); err != nil {
		return fault(err)
	}
	return fault(unlessEnough(work(snap)))
}

// errEnough ends a visit early, and is no failure.
var errEnough = errors.New("enough")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// chainEnd returns the volumes and their head, if no journal beyond that is lost. It needs the lock.
func (s *Store) chainEnd(history shelf) (volumes []volume, h head, err error) {
	if volumes, err = history.volumes(); err == nil {
		h, err = lastHead(volumes)
	}
	if err == nil && history.checks != checkNever {
		err = s.checkReceipts(volumes, h)
	}
	return volumes, h, err
}

func (s *Store) fill(snap *snapshot) error {
	volumes, h, err := s.chainEnd(snap.shelf)
	if err != nil {
		return err
	}
	snap.head = h
	for _, v := range volumes {
		snap.volumes = append(snap.volumes, v.number)
	}
	all, err := s.journalNames()
	if err != nil {
		return err
	}
	for _, name := range snap.head.waiting(all) {
		u, err := s.openJournal(name)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		u.folded = snap.head.foldedOf(name)
		snap.journals = append(snap.journals, u)
		if err := flock(u.file, unix.LOCK_UN); err != nil {
			return err
		}
	}
	return nil
}
