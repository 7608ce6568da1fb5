// Package stores keeps what wfa remembers: the audit chain, the history of runs, each run's
// files, and small keyed documents such as approvals.
//
// Any number of processes and goroutines use one folder at once. A run appends to a journal of
// its own and takes no shared lock; finished journals are folded into badger in batches, and
// readers see both. docs/storage.md describes the files.
//
// It is the only importer of badger, and of wfa it imports only guard/effect.
package stores

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The entries of a store's folder.
const (
	formatFile     = "format"
	changesFile    = "documents.log"
	serialFile     = "documents.serial"
	damagedDir     = "damaged"
	prunedFile     = "pruned"
	purgingFile    = "purging"
	journalsDir    = "journals"
	historyDir     = "history"
	documentsDir   = "documents"
	cacheDir       = "cache"
	runsDir        = "runs"
	sessionsDir    = "sessions"
	schedulesDir   = "schedules"
	screenshotsDir = "screenshots"
	grantsDir      = "grants"
)

// Store is a folder of records. It holds no file or lock between calls.
type Store struct {
	dir        string
	history    shelf
	documents  shelf
	volumeSize int64 // a history volume of this size is not added to
	keep       Retention
}

// storeAt returns the store in dir without looking at it.
func storeAt(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	return &Store{
		dir:        dir,
		history:    shelf{dir: filepath.Join(dir, historyDir), memtable: 2 << 20, inline: 80 << 10},
		documents:  shelf{dir: filepath.Join(dir, documentsDir), memtable: 16 << 20, inline: 32 << 10, checks: checkFirst},
		volumeSize: 16 << 20,
	}, err
}

// Open returns the store in dir, making it if need be.
func Open(dir string) (*Store, error) {
	s, err := storeAt(dir)
	if err != nil {
		return nil, fault(err)
	}
	_, err = readFormat(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create()
	}
	if err != nil {
		return nil, fault(err)
	}
	// A purge that cannot be finished now must not stop other work; Check reports it.
	_ = s.resumePurge()
	return s, nil
}

// Close ends the use of s. Journals stay open until their own End.
func (s *Store) Close() error { return nil }

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.dir, filepath.Join(parts...))
}

// writeFile replaces a file durably. What a crash leaves of it lies in the cache, which purges empty.
func (s *Store) writeFile(name string, data []byte) error {
	if err := os.MkdirAll(s.path(cacheDir), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(s.path(name), data, 0o600, renameio.WithTempDir(s.path(cacheDir))); err != nil {
		return err
	}
	return syncDir(s.dir)
}
