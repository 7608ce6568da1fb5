package stores

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// formatVersion 2 added the change log and trimming to 1, and 3 adds the inventories and the
// serial numbers of updates. An older store is read as it is, and upgraded by its first writer.
const formatVersion = 3

// readFormat returns the version of the store in dir, if this wfa can read it.
func readFormat(dir string) (int, error) {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || version < 1:
		return 0, damagef(path, "does not hold a format version")
	case version > formatVersion:
		return 0, effect.Faultf(effect.KindStorage, "the data in %s has format %d, and this wfa reads format %d", dir, version, formatVersion).
			Hintf("upgrade wfa, or set WFA_HOME to another folder; if no newer wfa has used this one, remove %s, which is damaged", path)
	}
	return version, nil
}

// create makes a store, or finishes one whose maker was killed. It keeps all that it finds, since
// the store may only have lost its format file.
func (s *Store) create() error {
	if _, err := os.Stat(s.history.dir); err == nil && readOnly(needWritable(s.dir)) {
		return nil
	}
	if err := s.makeFolders(); err != nil {
		return err
	}
	info, err := os.Stat(s.dir)
	if err != nil {
		return err
	}
	// A sticky folder, such as /tmp, is shared on purpose.
	if info.Mode()&fs.ModeSticky == 0 {
		if err := os.Chmod(s.dir, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := s.upgrade(); err != nil {
		return err
	}
	return syncDir(filepath.Dir(s.dir))
}

func (s *Store) makeFolders() error {
	for _, name := range []string{journalsDir, historyDir, documentsDir, cacheDir, runsDir} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// upgrade comes before any write that an earlier wfa would misread, and outside the shelves' locks.
// It writes the format file last, so that a store which has that also has the rest.
func (s *Store) upgrade() error {
	upgraded := func() (bool, error) {
		version, err := readFormat(s.dir)
		return version == formatVersion, unlessMissing(err)
	}
	if done, err := upgraded(); done || err != nil {
		return err
	}
	return s.lockShelves(func() error {
		if done, err := upgraded(); done || err != nil {
			return err
		}
		if err := needWritable(s.dir, s.path(formatFile)); err != nil {
			return err
		}
		log, err := s.transact(nil, func(*Tx) {})
		if err != nil {
			return err
		}
		// Numbered updates show that the store has lost its serial file along with its format.
		if _, err := os.Stat(s.path(serialFile)); err != nil && log.last > 0 {
			return cmp.Or(s.writeFormat(), unreadable(s.path(serialFile), err))
		}
		if err := errors.Join(s.history.takeStock(), s.documents.takeStock()); err != nil {
			return err
		}
		if err := s.writeFile(serialFile, serialFrame(log.acknowledged)); err != nil {
			return err
		}
		if err := s.writeFormat(); err != nil || log.size == 0 {
			return err
		}
		// The updates of an earlier format have no serial numbers. This one vouches for them.
		return s.appendChanges(&log, changes{})
	})
}

func (s *Store) writeFormat() error {
	return s.writeFile(formatFile, []byte(strconv.Itoa(formatVersion)+"\n"))
}

// lockShelves runs work alone among all users of the history and of the documents.
func (s *Store) lockShelves(work func() error) error {
	return s.history.locked(exclusive, func() error { return s.documents.locked(exclusive, work) })
}
