package stores

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"
)

// Retention bounds what a store keeps.
type Retention struct {
	// Output is how long a run keeps its files, and Copies how long its [CopiesDir] among them.
	Output, Copies time.Duration
	// Runs is how many of a workflow's successful runs keep their files, and how many of its others.
	Runs int
	// AuditSize is the size in bytes past which the oldest records are trimmed.
	AuditSize int64
}

// Retain says what [Store.PruneIfDue] keeps, which is otherwise everything. It comes before any other use of s.
func (s *Store) Retain(keep Retention) {
	// The audit is trimmed by whole volumes, so they must be small beside its size.
	s.keep, s.volumeSize = keep, min(s.volumeSize, keep.AuditSize/8)
}

// PruneIfDue removes what is past the retention, once a day or, if that is shorter, once in either
// of its ages, and whenever the audit has filled a volume. At other times it costs one stat.
func (s *Store) PruneIfDue() error {
	if s.keep == (Retention{}) {
		return nil
	}
	stamp, now := s.path(prunedFile), time.Now()
	if info, err := os.Stat(stamp); err == nil && now.Sub(info.ModTime()).Abs() < min(s.keep.Output, s.keep.Copies, 24*time.Hour) {
		return nil
	}
	_ = os.Mkdir(s.path(runsDir), 0o700) // it may have been removed by hand
	// Of runs that end together, one prunes. The stamp comes last, so that another goes on if that one is killed.
	err := withLock(s.path(runsDir), exclusive|atOnce, func() error {
		outdated := startedBy(now.Add(-s.keep.Output))
		err := cmp.Or(s.dropRunFiles(outdated), s.pruneSurplus(), s.pruneCopies(now.Add(-s.keep.Copies)), s.trim())
		if errors.Is(err, errTaken) {
			return err
		}
		return cmp.Or(err, os.WriteFile(stamp, []byte{'\n'}, 0o600))
	})
	if errors.Is(err, errTaken) {
		return nil
	}
	return fault(err)
}

func (s *Store) makePruningDue() { _ = os.Remove(s.path(prunedFile)) }

// startedBy picks the ids of runs that started at t or before.
func startedBy(t time.Time) func(id string) bool {
	// '.' sorts just after the hyphen of an id, so the whole last millisecond is included.
	limit := idTime(t) + "."
	return func(id string) bool { return id < limit }
}

// dropRunFiles removes the files of the finished runs that doomed picks. Their records stay.
func (s *Store) dropRunFiles(doomed func(id string) bool) error {
	return removeEntries(s.path(runsDir), func(id string) bool { return doomed(id) && !s.mayBeLive(id) })
}

// pruneSurplus drops the files of each workflow's runs beyond its newest. Successes are counted
// apart, so that they never crowd out a run that failed or waits for a person.
func (s *Store) pruneSurplus() error {
	ids, err := names(s.path(runsDir))
	if err != nil || len(ids) <= s.keep.Runs {
		return err
	}
	type group struct {
		path      string
		succeeded bool
	}
	counts, surplus := map[group]int{}, map[string]bool{}
	note := func(r Run) {
		if at, found := slices.BinarySearch(ids, r.ID); found {
			g := group{r.Path, r.Status == StatusSuccess}
			if counts[g]++; counts[g] > s.keep.Runs {
				surplus[ids[at]] = true
			}
		}
	}
	err = s.withSnapshot(func(snap *snapshot) error {
		var recent []Run
		err := snap.unfoldedRuns(func(r Run, _ *unfolded) { recent = append(recent, r) })
		if err != nil {
			return err
		}
		for _, r := range slices.SortedFunc(slices.Values(recent), newestFirst) {
			note(r)
		}
		return snap.eachVolume(func(txn reader, _ int) error {
			runs, err := (&RunQuery{}).search(txn, snap.head.Seq)
			for _, r := range runs {
				note(r)
			}
			if err == nil && len(runs) > 0 && runs[0].ID < ids[0] {
				return errEnough
			}
			return err
		})
	})
	return cmp.Or(err, s.dropRunFiles(func(id string) bool { return surplus[id] }))
}

// pruneCopies removes the [CopiesDir] of finished runs that started by olderThan.
func (s *Store) pruneCopies(olderThan time.Time) error {
	old := startedBy(olderThan)
	ids, err := names(s.path(runsDir))
	for _, id := range ids {
		if !old(id) {
			break
		}
		copies := s.RunFile(id, CopiesDir)
		if _, missing := os.Lstat(copies); missing == nil && !s.mayBeLive(id) {
			err = errors.Join(err, os.RemoveAll(copies))
		}
	}
	return err
}

func (s *Store) mayBeLive(id string) bool {
	u, err := s.openJournal(id)
	if err != nil {
		return unlessMissing(err) != nil
	}
	_ = release(u.file)
	return u.live
}
