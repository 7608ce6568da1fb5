package stores

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// maxValue is the longest value that badger takes, which is the size of a value log.
const maxValue = 64 << 20

func (s shelf) options(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithLogger(nil).WithMetricsEnabled(false).
		WithBypassLockGuard(true).WithDetectConflicts(false).
		WithMemTableSize(s.memtable).WithNumMemtables(1).WithBaseTableSize(s.memtable / 2).
		WithValueThreshold(s.inline).WithValueLogFileSize(maxValue).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithVerifyValueChecksum(true).
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32)
}

// use opens a database of the volume for writing, for the length of work.
func (v volume) use(opts badger.Options, work func(*badger.DB) error) (err error) {
	db, err := badger.Open(opts)
	if err != nil {
		return err
	}
	defer func() {
		closed := db.Close()
		if closed == nil {
			closed = tidy(opts.Dir, func(string) bool { return false })
		}
		if err == nil {
			err = closed
		}
	}()
	return v.surviveDamage(func() error { return work(db) })
}

// surviveDamage calls work. Badger may meet a damaged block by panicking, even before it checks it.
// Only the documents run a caller's code, and their tables are checked first.
func (v volume) surviveDamage(work func() error) (err error) {
	if v.shelf.checks != checkFirst {
		defer func() {
			if cause := recover(); cause != nil {
				err = unreadable(v.dir(), fmt.Errorf("%v", cause))
			}
		}()
	}
	return work()
}

// prepare readies the volume for badger. That panics on a damaged table in a goroutine of its own,
// deletes the tables that the manifest lacks, and cuts the newest value log at its first bad entry.
func (v volume) prepare() error {
	t, err := v.openTables()
	if err != nil {
		return err
	}
	t.close()
	all, err := names(v.dir())
	newestLog, broken := "", map[string]bool{}
	for _, name := range append(all, ".") {
		path := filepath.Join(v.dir(), name)
		if err = cmp.Or(err, needWritable(path)); filepath.Ext(name) != ".vlog" {
			continue
		}
		if broken[name] = emptyAndBroken(path); !broken[name] {
			newestLog = name
		}
	}
	if err = cmp.Or(err, v.checkListed(func(name string) bool { return name == newestLog })); err != nil {
		return err
	}
	return tidy(v.dir(), func(name string) bool { return t.leftover(name) || broken[name] })
}

// emptyAndBroken picks a value log that holds nothing, and that badger could not open. A sound
// header starts with the number of its encryption key, which is 0.
func emptyAndBroken(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > logHeader {
		return false
	}
	header, err := os.ReadFile(path)
	return err == nil && (len(header) < logHeader || !bytes.HasPrefix(header, make([]byte, 8)))
}

// tidy removes the files that doomed picks, memtable logs last, and makes the others private.
func tidy(dir string, doomed func(name string) bool) error {
	all, err := names(dir)
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b string) int { return strings.Compare(filepath.Ext(b), filepath.Ext(a)) })
	for _, name := range all {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case err != nil:
		case doomed(name):
			err = os.Remove(path)
		case info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 && info.Mode().Perm()&0o200 != 0:
			err = os.Chmod(path, 0o600)
		}
		if unlessMissing(err) != nil {
			return err
		}
	}
	return nil
}

// neededFiles returns the files without which the volume is not whole.
func (v volume) neededFiles() (needed []fs.FileInfo, err error) {
	t, err := v.openTables()
	if err != nil {
		return nil, err
	}
	t.close()
	err = walk(v.dir(), func(_ string, info fs.FileInfo) {
		name := info.Name()
		// A killed writer's value log still has its first size, and the next writer will cut it.
		closedLog := filepath.Ext(name) == ".vlog" && info.Size() > logHeader && info.Size() < 2*maxValue
		if closedLog || name == badger.ManifestFilename || name == badger.KeyRegistryFileName || filepath.Ext(name) == ".sst" && !t.leftover(name) {
			needed = append(needed, info)
		}
	})
	return needed, err
}

// reader reads the entries of a database: its tables or, for a writer, a transaction.
type reader interface {
	// get returns a copy of a value, or nil if there is none.
	get(key []byte) ([]byte, error)
	// scan visits the entries with a prefix, starting at the key from if that is set. Key and
	// value are valid only during the visit.
	scan(prefix, from []byte, reverse bool, visit func(key, value []byte) error) error
}

// startOf returns the key at which a scan starts.
func startOf(prefix, from []byte, reverse bool) []byte {
	switch {
	case from != nil:
		return from
	case reverse:
		return append(bytes.Clone(prefix), bytes.Repeat([]byte{0xff}, 9)...)
	}
	return prefix
}

// transaction is a reader that sees its own writes.
type transaction struct{ *badger.Txn }

func (txn transaction) scan(prefix, from []byte, reverse bool, visit func(key, value []byte) error) error {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: reverse})
	defer it.Close()
	for it.Seek(startOf(prefix, from, reverse)); it.Valid(); it.Next() {
		item := it.Item()
		if err := withValue(item, func(value []byte) error { return visit(item.Key(), value) }); err != nil {
			return unlessEnough(err)
		}
	}
	return nil
}

func (txn transaction) get(key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	value := []byte{}
	err = withValue(item, func(stored []byte) error {
		value = append(value, stored...)
		return nil
	})
	return value, err
}

// withValue is item.Value, which gives an empty value and no error when its log cannot be read.
func withValue(item *badger.Item, visit func(value []byte) error) error {
	return item.Value(func(value []byte) error {
		if len(value) == 0 && item.ValueSize() > 0 {
			return errUndecodable
		}
		return visit(value)
	})
}
