package stores

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Finding is the result of one of Check's checks.
type Finding struct {
	// Name is "format", "databases", "permissions", "room", "purge" or "writable".
	Name string `json:"name"`
	// Problem is nil if all is well. Its hint names the fix.
	Problem *effect.Fault `json:"problem,omitempty"`
}

// Check examines the store, and reads every byte of its databases and journals. It does not
// follow the chain, which is Verify's work.
func (s *Store) Check() []Finding {
	finding := func(name string, err error) Finding {
		if err == nil {
			return Finding{Name: name}
		}
		return Finding{Name: name, Problem: effect.AsFault(fault(err), effect.KindStorage)}
	}
	_, format := readFormat(s.dir)
	writable := needWritable(s.dir, s.path(formatFile), s.path(serialFile), s.path(changesFile), s.path(journalsDir), s.history.dir, s.documents.dir)
	var room, purge error
	if writable == nil {
		room, purge = needRoom(s.dir, s.volumeSize), unlessDamage(s.resumePurge())
	}
	return []Finding{
		finding("format", unlessMissing(format)),
		finding("databases", cmp.Or(s.checkDocuments(), s.checkHistory())),
		finding("permissions", unlessDamage(s.checkPermissions())),
		finding("room", room),
		finding("purge", purge),
		finding("writable", writable),
	}
}

func (s *Store) checkDocuments() error { return s.documents.locked(shared, s.examineDocuments) }

// examineDocuments needs the documents' lock.
func (s *Store) examineDocuments() error {
	if _, err := s.transact(nil, func(*Tx) {}); err != nil {
		return err
	}
	volumes, err := s.documents.volumes()
	for _, v := range volumes {
		err = cmp.Or(err, v.examine())
	}
	return err
}

// checkHistory looks for damage in the volumes and the journals. It holds the lock for one volume at a time.
func (s *Store) checkHistory() error {
	return s.withSnapshot(func(snap *snapshot) error {
		for _, number := range snap.volumes {
			if err := snap.shelf.withVolume(number, volume.examine); err != nil {
				return err
			}
		}
		return snap.unfoldedRuns(func(Run, *unfolded) {})
	})
}

// examine reads all of a volume. One that the inventory does not know has only badger's own checksums.
func (v volume) examine() error {
	if err := v.checkListed(everyEntry); err != nil {
		return err
	}
	return v.read(func(txn reader) error {
		if v.listed != "" {
			return nil
		}
		return txn.scan(nil, nil, false, func(_, _ []byte) error { return nil })
	})
}

func (s *Store) checkPermissions() error {
	var open []string
	note := func(path string, info fs.FileInfo) {
		if info.Mode().Perm()&0o077 != 0 && info.Mode()&fs.ModeSymlink == 0 {
			open = append(open, path)
		}
	}
	info, err := os.Stat(s.dir)
	if err != nil {
		return err
	}
	note(s.dir, info)
	for _, name := range []string{formatFile, changesFile, serialFile, damagedDir, journalsDir, cacheDir, runsDir, screenshotsDir, schedulesDir, grantsDir} {
		err = errors.Join(err, walk(s.path(name), note))
	}
	// The browser chooses the modes within a profile, and the folders above it keep others out.
	err = errors.Join(err, walk(s.path(sessionsDir), func(path string, info fs.FileInfo) {
		if path == s.path(sessionsDir) || filepath.Dir(path) == s.path(sessionsDir) {
			note(path, info)
		}
	}))
	// Badger's files are made private as a write ends, so none may be under way.
	for _, sh := range []shelf{s.history, s.documents} {
		err = errors.Join(err, walk(sh.inventoryPath(), note), sh.locked(shared, func() error { return walk(sh.dir, note) }))
	}
	if err != nil || open == nil {
		return err
	}
	return effect.Faultf(effect.KindStorage, "other users have access to %s (%d in all)", open[0], len(open)).
		Hintf("make it private with: chmod -R go-rwx %q", s.dir)
}
