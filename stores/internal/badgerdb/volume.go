package badgerdb

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dgraph-io/badger/v4"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Volume is one generation of one database. Its methods need the folder's lock, except for [Volume.Locked].
type Volume struct {
	folder             Folder
	Number, generation int
	// listed is the volume's files in the inventory, or "" if that does not know this generation yet.
	listed string
}

const (
	// maxSmallTables is how many small tables, one for each write, may slow a volume's opening.
	maxSmallTables = 16
	// entryOverhead is about what a memtable spends on an entry beyond its key and value.
	entryOverhead = 64
)

func (v Volume) name() string { return fmt.Sprintf("%06d.%06d", v.Number, v.generation) }

// Dir returns the folder of the volume's files.
func (v Volume) Dir() string { return filepath.Join(v.folder.Dir, v.name()) }

// Locked takes the shared lock, and calls use with the volume as it is by now. It does nothing if the volume was removed.
func (v Volume) Locked(use func(Volume) error) error {
	return v.folder.Locked(disk.Shared, func() error {
		// A generation leaves the inventory before it is removed, so one that is still listed is still there.
		if v.listed != "" {
			if listed, err := v.folder.readInventory(); err == nil && listed[v.Number] == (listing{v.generation, v.listed}) {
				return use(v)
			}
		}
		volumes, err := v.folder.Volumes()
		for _, now := range volumes {
			if now.Number == v.Number {
				return use(now)
			}
		}
		return err
	})
}

// Read opens the volume for the length of read.
func (v Volume) Read(read func(*Reader) error) error {
	r, err := v.openTables()
	if err != nil {
		return err
	}
	defer r.close()
	return v.surviveDamage(func() error { return read(r) })
}

// Examine reads all of a volume. One that the inventory does not know has only badger's own checksums.
func (v Volume) Examine() error {
	if err := v.checkListed(disk.EveryEntry); err != nil {
		return err
	}
	return v.Read(func(r *Reader) error {
		if v.listed != "" {
			return nil
		}
		return r.Scan(Range{}, func(_, _ []byte) error { return nil })
	})
}

// Setter puts one entry in a database.
type Setter = func(key, value []byte) error

// Create makes a volume with the entries that fill sets.
func (f Folder) Create(number int, fill func(Setter) error) (Volume, error) {
	v := Volume{folder: f, Number: number}
	err := v.create(func(set Setter) (bool, error) { return false, fill(set) })
	return v, err
}

// create makes the volume, all or nothing, calling fill until it has no more. The database is
// closed after each call, which gives back the memory of what was written.
func (v *Volume) create(fill func(Setter) (more bool, err error)) error {
	draft := v.folder.draft()
	defer os.RemoveAll(draft)
	err := os.Mkdir(draft, 0o700)
	for more := true; more && err == nil; {
		if err := disk.NeedRoom(v.folder.Dir, 0); err != nil {
			return err
		}
		err = v.use(v.folder.options(draft), func(db *badger.DB) (err error) {
			batch := db.NewWriteBatch()
			defer batch.Cancel()
			batch.SetMaxPendingTxns(2)
			if more, err = fill(batch.Set); err != nil {
				return err
			}
			return batch.Flush()
		})
	}
	if err != nil {
		return err
	}
	if err := os.Rename(draft, v.Dir()); err != nil {
		return err
	}
	volumes, err := v.folder.Current()
	for _, made := range volumes {
		if made.Number == v.Number {
			*v = made
		}
	}
	return err
}

// Rewrite replaces the volume by a copy without the keys that drop picks, and with the values that
// edit returns. Either may be nil.
func (v Volume) Rewrite(drop func(key []byte) bool, edit func(key, value []byte) ([]byte, error)) error {
	size, err := v.Size()
	if err != nil {
		return err
	}
	if err := disk.NeedRoom(v.folder.Dir, size.Tables+size.Logs/2); err != nil {
		return err
	}
	// A copy would hide damage.
	if err := v.checkListed(disk.EveryEntry); err != nil {
		return err
	}
	next := Volume{folder: v.folder, Number: v.Number, generation: v.generation + 1}
	var from []byte
	return next.create(func(set Setter) (more bool, err error) {
		from, err = v.readPage(from, func(key, value []byte) (err error) {
			if drop != nil && drop(key) {
				return nil
			}
			if edit != nil {
				if value, err = edit(key, value); err != nil {
					return err
				}
			}
			return set(bytes.Clone(key), bytes.Clone(value))
		})
		return from != nil, err
	})
}

// readPage visits as many entries as fit one memtable, and returns the key of the next, if any.
func (v Volume) readPage(from []byte, visit func(key, value []byte) error) (next []byte, err error) {
	room := v.folder.memtable * 7 / 8
	err = v.Read(func(r *Reader) error {
		return r.Scan(Range{From: from}, func(key, value []byte) error {
			if room <= 0 {
				next = bytes.Clone(key)
				return disk.ErrStop
			}
			room -= int64(len(key) + len(value) + entryOverhead)
			return visit(key, value)
		})
	})
	return next, err
}

// Finish compacts a volume that has reached its limit in bytes, and will now only be read. If that fails, reading is only slower.
func (v Volume) Finish(limit int64) {
	if size, err := v.Size(); err == nil && size.TableCount > 2*limit/v.folder.memtable+1 {
		_ = v.Rewrite(nil, nil)
	}
}

// Size has the bytes in a volume's two kinds of file, and its number of tables.
type Size struct{ Tables, Logs, TableCount int64 }

// Size measures the volume.
func (v Volume) Size() (size Size, err error) {
	err = disk.Walk(v.Dir(), func(path string, info fs.FileInfo) {
		switch filepath.Ext(path) {
		case ".sst":
			size.Tables += info.Size()
			size.TableCount++
		case ".vlog":
			// A writer that is killed leaves its log at 128 MiB, nearly all of it a hole.
			size.Logs += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
	})
	return size, err
}
