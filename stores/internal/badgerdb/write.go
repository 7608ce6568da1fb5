package badgerdb

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// MaxValue is the longest value that badger takes, which is the size of a value log.
const MaxValue = 64 << 20

func (f Folder) options(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithLogger(nil).WithMetricsEnabled(false).
		WithBypassLockGuard(true).WithDetectConflicts(false).
		WithMemTableSize(f.memtable).WithNumMemtables(1).WithBaseTableSize(f.memtable / 2).
		WithValueThreshold(f.inline).WithValueLogFileSize(MaxValue).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithVerifyValueChecksum(true).
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32)
}

// Writer changes a volume, one transaction at a time.
type Writer struct {
	db  *badger.DB
	txn *badger.Txn
	// Pending is how many bytes the open transaction holds.
	Pending int64
	written int64 // bytes committed, which may still have to reach a table
}

// Write opens the volume for writing. What write commits counts only once Write has returned.
func (v Volume) Write(write func(*Writer) error) error {
	return v.write(func(db *badger.DB) error {
		w := &Writer{db: db, txn: db.NewTransaction(true)}
		defer func() { w.txn.Discard() }()
		return write(w)
	})
}

// Get is [Reader.Get] for a writer, which sees its own writes.
func (w *Writer) Get(key []byte) ([]byte, error) {
	item, err := w.txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value, err := item.ValueCopy([]byte{})
	// Badger gives an empty value and no error when its value log cannot be read.
	if err == nil && len(value) == 0 && item.ValueSize() > 0 {
		err = disk.ErrUndecodable
	}
	return value, err
}

// Set adds an entry to the open transaction.
func (w *Writer) Set(key, value []byte) error {
	w.Pending += int64(len(key) + len(value))
	return w.txn.Set(key, value)
}

// Commit ends the open transaction and starts the next.
func (w *Writer) Commit() error {
	w.written += w.Pending
	if err := disk.NeedRoom(w.db.Opts().Dir, w.Pending+min(w.written, w.db.Opts().MemTableSize)); err != nil {
		return err
	}
	err := w.txn.Commit()
	w.txn, w.Pending = w.db.NewTransaction(true), 0
	return err
}

// Apply sets any number of keys, and deletes those whose value is nil. A kill may leave only some of them changed.
func (v Volume) Apply(changes map[string][]byte) error {
	return v.write(func(db *badger.DB) (err error) {
		batch := db.NewWriteBatch()
		defer batch.Cancel()
		for key, value := range changes {
			if value == nil {
				err = batch.Delete([]byte(key))
			} else {
				err = batch.Set([]byte(key), value)
			}
			if err != nil {
				return err
			}
		}
		return batch.Flush()
	})
}

// write opens the volume for writing, and afterwards lists its files in the inventory.
func (v Volume) write(write func(*badger.DB) error) error {
	if err := disk.NeedRoom(v.folder.Dir, 0); err != nil {
		return err
	}
	if err := v.prepare(); err != nil {
		return err
	}
	// Synced writes keep a table from reaching the disk before the value log that it points into.
	if err := v.use(v.folder.options(v.Dir()).WithSyncWrites(true), write); err != nil {
		return err
	}
	return v.folder.enter(v)
}

// use opens a database of the volume for writing, for the length of work.
func (v Volume) use(opts badger.Options, work func(*badger.DB) error) (err error) {
	db, err := badger.Open(opts)
	if err != nil {
		return err
	}
	defer func() {
		closed := db.Close()
		if closed == nil {
			closed = tidy(opts.Dir, nil, func(string) bool { return false })
		}
		if err == nil {
			err = closed
		}
	}()
	return v.surviveDamage(func() error { return work(db) })
}

// surviveDamage calls work. Badger may meet a damaged block by panicking, even before it checks it.
// Only the documents run a caller's code, and their tables are checked first.
func (v Volume) surviveDamage(work func() error) (err error) {
	if v.folder.checks != checkFirst {
		defer func() {
			if cause := recover(); cause != nil {
				err = disk.Unreadable(v.Dir(), fmt.Errorf("%v", cause))
			}
		}()
	}
	return work()
}

// prepare checks the volume before badger opens it. Badger panics on a damaged table in a goroutine of its own,
// deletes the tables that the manifest lacks, and cuts the newest value log at its first bad entry.
func (v Volume) prepare() error {
	t, err := v.openTables()
	if err != nil {
		return err
	}
	t.close()
	all, err := disk.Names(v.Dir())
	newestLog, broken := "", map[string]bool{}
	for _, name := range append(all, ".") {
		path := filepath.Join(v.Dir(), name)
		if err = cmp.Or(err, disk.NeedWritable(path)); filepath.Ext(name) != ".vlog" {
			continue
		}
		if broken[name] = emptyAndBroken(path); !broken[name] {
			newestLog = name
		}
	}
	if err = cmp.Or(err, v.checkListed(func(name string) bool { return name == newestLog })); err != nil {
		return err
	}
	return tidy(v.Dir(), nil, func(name string) bool { return t.leftover(name) || broken[name] })
}

// emptyAndBroken picks a value log that holds nothing, and that badger could not open. A sound
// header starts with the number of its encryption key, which is 0.
func emptyAndBroken(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > logHeader {
		return false
	}
	header, err := disk.ReadFile(path)
	return err == nil && (len(header) < logHeader || !bytes.HasPrefix(header, make([]byte, 8)))
}

// tidy removes the files that picked chooses, memtable logs last, and makes the others private.
// It does not look at those in skip.
func tidy(dir string, skip map[string]fileSum, picked func(name string) bool) error {
	all, err := disk.Names(dir)
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b string) int { return strings.Compare(filepath.Ext(b), filepath.Ext(a)) })
	for _, name := range all {
		if _, skipped := skip[name]; skipped {
			continue
		}
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case err != nil:
		case picked(name):
			err = os.Remove(path)
		case info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 && info.Mode().Perm()&0o200 != 0:
			err = os.Chmod(path, 0o600)
		}
		if disk.UnlessMissing(err) != nil {
			return err
		}
	}
	return nil
}
