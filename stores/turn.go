package stores

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	turnsDir      = "turns"
	unfinishedDir = "unfinished"
)

// Turn is the sole right to use one workflow's state. It ends with Release, or with the process.
type Turn struct{ file *os.File }

// TakeTurn waits until no other run has the turn of the workflow at a canonical path, or until ctx ends.
// If it has to wait, it first calls waiting with the id that the holder gave as its run.
func (s *Store) TakeTurn(ctx context.Context, path, run string, waiting func(holder string)) (*Turn, error) {
	name := s.path(turnsDir, workflowFolder(path))
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(name), 0o700) == nil {
		file, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fault(err)
	}
	if err = flock(file, exclusive|atOnce); errors.Is(err, errTaken) {
		holder, _ := os.ReadFile(name) // it only serves the message
		waiting(string(holder))
		got := make(chan error, 1)
		go func() { got <- flock(file, exclusive) }()
		select {
		case err = <-got:
		case <-ctx.Done():
			go func() { <-got; _ = release(file) }()
			return nil, context.Cause(ctx)
		}
	}
	if err != nil {
		file.Close()
		return nil, fault(err)
	}
	_, _ = file.WriteAt([]byte(run), 0) // ids have one length, and a full disk must not cost the turn
	return &Turn{file}, nil
}

// Release gives the turn up. A nil Turn is none.
func (t *Turn) Release() {
	if t != nil {
		_ = release(t.file)
	}
}

// UnfinishedDir is the folder in which each live run lists its temporary files. It need not exist.
func (s *Store) UnfinishedDir() string { return s.path(unfinishedDir) }
