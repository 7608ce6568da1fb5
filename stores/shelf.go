package stores

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
)

// shelf is a folder of badger databases, called volumes, under one lock.
//
// Badger compacts in the background of a process that stays, which suits neither short visits
// nor a purge. So its compactors are off, and a volume is instead copied to its next generation,
// which appears by one rename and holds no byte of what was deleted.
type shelf struct {
	dir      string
	memtable int64 // a transaction may fill 15% of it
	inline   int64 // longer values go to badger's value log
	checks   checks
}

// checks says when a shelf's readers look for changed bytes.
type checks int

const (
	// checkAsRead checks each block as it is read, so a small question to a large volume stays cheap.
	checkAsRead checks = iota
	// checkFirst checks every table before any is read.
	checkFirst
	// checkNever also ignores the inventory, so that Verify can reach and name an edited record.
	checkNever
)

// locked runs work with the shelf's lock.
func (s shelf) locked(how int, work func() error) error {
	held := false
	err := withLock(s.dir, how, func() error { held = true; return work() })
	if !held && errors.Is(err, fs.ErrNotExist) {
		return unreadable(s.dir, err)
	}
	return err
}

// volume is one generation of one database. Its methods need the shelf's lock.
type volume struct {
	shelf              shelf
	number, generation int
	// listed is the volume's files in the inventory, or "" if that does not know this generation yet.
	listed string
}

const (
	volumeName = "%06d.%06d"
	// spareTables is how many small tables, one for each write, may slow a volume's opening.
	spareTables = 16
	// entryOverhead is about what a memtable spends on an entry beyond its key and value.
	entryOverhead = 64
)

func (v volume) dir() string {
	return filepath.Join(v.shelf.dir, fmt.Sprintf(volumeName, v.number, v.generation))
}

// draft is the name of a volume that is being made or removed.
func (s shelf) draft() string { return filepath.Join(s.dir, "draft") }

// found lists the newest generation of each volume that is there, in order.
func (s shelf) found(listed inventory) ([]volume, error) {
	all, err := names(s.dir)
	var found []volume
	for _, name := range all {
		v := volume{shelf: s}
		if _, err := fmt.Sscanf(strings.Replace(name, ".", " ", 1), "%d %d", &v.number, &v.generation); err != nil || name != filepath.Base(v.dir()) {
			continue
		}
		if l := listed[v.number]; l.generation == v.generation {
			v.listed = l.files
		}
		if last := len(found) - 1; last < 0 || found[last].number != v.number {
			found = append(found, v)
		} else if found[last].generation < v.generation {
			found[last] = v
		}
	}
	return found, err
}

// volumes lists the newest generation of each volume, in order. It fails if one is missing.
func (s shelf) volumes() ([]volume, error) {
	if s.checks == checkNever {
		return s.found(nil)
	}
	listed, err := s.readInventory()
	if err != nil {
		return nil, err
	}
	found, err := s.found(listed)
	if lost, ok := s.firstMissing(listed, found); ok && err == nil {
		return nil, damagef(lost.dir(), "is missing")
	}
	return found, err
}

// firstMissing looks for a volume that is listed and not found, or that leaves a gap in the numbers.
func (s shelf) firstMissing(listed inventory, found []volume) (lost volume, ok bool) {
	note := func(number int) {
		if !ok || number < lost.number {
			lost, ok = volume{shelf: s, number: number, generation: listed[number].generation}, true
		}
	}
	generations := make(map[int]int, len(found))
	for i, v := range found {
		if generations[v.number] = v.generation; i > 0 && v.number != found[i-1].number+1 {
			note(found[i-1].number + 1)
		}
	}
	for number, l := range listed {
		if generation, there := generations[number]; !there || generation < l.generation {
			note(number)
		}
	}
	return lost, ok
}

// current is volumes for a holder of the exclusive lock. It enters new volumes and generations
// in the inventory, and then removes drafts and old generations.
func (s shelf) current() ([]volume, error) {
	volumes, err := s.volumes()
	if err != nil {
		return nil, err
	}
	listed, err := s.readInventory()
	if err != nil {
		return nil, err
	}
	// Those before the first that is listed were left by a trim, which the next one finishes.
	first := slices.IndexFunc(volumes, func(v volume) bool { _, known := listed[v.number]; return known })
	keep := map[string]bool{}
	var fresh []volume
	for i, v := range volumes {
		l, known := listed[v.number]
		if keep[filepath.Base(v.dir())] = true; known && l.generation < v.generation || !known && i >= first {
			fresh = append(fresh, v)
		}
	}
	if len(fresh) > 0 {
		if err := syncDir(s.dir); err != nil {
			return nil, err
		}
		if err := s.enter(fresh...); err != nil {
			return nil, err
		}
		if volumes, err = s.volumes(); err != nil {
			return nil, err
		}
	}
	return volumes, dropEntries(s.dir, func(name string) bool { return !keep[name] })
}

// enter lists volumes in the inventory as they are now. It leaves out any that is damaged, and reports it.
func (s shelf) enter(volumes ...volume) error {
	listed, err := s.readInventory()
	if err != nil {
		return err
	}
	var damage error
	for _, v := range volumes {
		if l, err := v.list(); err == nil {
			listed[v.number] = l
		} else if damage = err; !IsDamage(err) {
			return err
		}
	}
	return cmp.Or(s.writeInventory(listed), damage)
}

// takeStock makes the inventory of a shelf that has none. A damaged volume stays out, and its readers go on reporting it.
func (s shelf) takeStock() error {
	if _, err := os.Stat(s.inventoryPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	found, err := s.found(nil)
	if err != nil {
		return err
	}
	return unlessDamage(s.enter(found...))
}

// forget durably takes the volumes that doomed picks out of the inventory, which must come before their removal.
func (s shelf) forget(doomed func(number int) bool) error {
	listed, err := s.readInventory()
	if unlessDamage(err) != nil {
		return err
	}
	maps.DeleteFunc(listed, func(number int, _ listing) bool { return doomed(number) })
	if err := s.writeInventory(listed); err != nil {
		return err
	}
	return syncDir(filepath.Dir(s.dir))
}

// visit reads the volume with the given number under a shared lock, if there is one.
func (s shelf) visit(number int, read func(reader) error) error {
	return s.withVolume(number, func(v volume) error { return v.read(read) })
}

func (s shelf) withVolume(number int, use func(volume) error) error {
	return s.locked(shared, func() error {
		volumes, err := s.volumes()
		for _, v := range volumes {
			if v.number == number {
				return use(v)
			}
		}
		return err
	})
}

func (v volume) read(read func(reader) error) error {
	t, err := v.openTables()
	if err != nil {
		return err
	}
	defer t.close()
	return v.surviveDamage(func() error { return read(t) })
}

// write opens the volume for writing. What is written counts only once write has returned.
func (v volume) write(write func(*badger.DB) error) error {
	if err := needRoom(v.shelf.dir, 0); err != nil {
		return err
	}
	if err := v.prepare(); err != nil {
		return err
	}
	// Synced writes keep a table from reaching the disk before the value log that it points into.
	if err := v.use(v.shelf.options(v.dir()).WithSyncWrites(true), write); err != nil {
		return err
	}
	return v.shelf.enter(v)
}

// setter puts one entry in a database.
type setter = func(key, value []byte) error

// create makes the volume, all or nothing, calling fill until it has no more. The database is
// closed after each call, which gives back the memory of what was written.
func (v *volume) create(fill func(setter) (more bool, err error)) error {
	draft := v.shelf.draft()
	defer os.RemoveAll(draft)
	err := os.Mkdir(draft, 0o700)
	for more := true; more && err == nil; {
		if err := needRoom(v.shelf.dir, 0); err != nil {
			return err
		}
		err = v.use(v.shelf.options(draft), func(db *badger.DB) (err error) {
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
	if err := os.Rename(draft, v.dir()); err != nil {
		return err
	}
	volumes, err := v.shelf.current()
	for _, made := range volumes {
		if made.number == v.number {
			*v = made
		}
	}
	return err
}

// rewrite replaces the volume by a copy without the keys that drop picks, and with the values that
// edit returns. Either may be nil.
func (v volume) rewrite(drop func(key []byte) bool, edit func(key, value []byte) ([]byte, error)) error {
	size, _, err := v.measure()
	if err != nil {
		return err
	}
	if err := needRoom(v.shelf.dir, size.tables+size.logs/2); err != nil {
		return err
	}
	// A copy would hide damage.
	if err := v.checkListed(everyEntry); err != nil {
		return err
	}
	next := volume{shelf: v.shelf, number: v.number, generation: v.generation + 1}
	var from []byte
	return next.create(func(set setter) (more bool, err error) {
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
func (v volume) readPage(from []byte, visit func(key, value []byte) error) (next []byte, err error) {
	room := v.shelf.memtable * 7 / 8
	err = v.read(func(txn reader) error {
		return txn.scan(nil, from, false, func(key, value []byte) error {
			if room <= 0 {
				next = bytes.Clone(key)
				return errEnough
			}
			room -= int64(len(key) + len(value) + entryOverhead)
			return visit(key, value)
		})
	})
	return next, err
}

// volumeBytes is the size of a volume's two kinds of file.
type volumeBytes struct{ tables, logs int64 }

// measure returns the volume's size and its number of tables.
func (v volume) measure() (size volumeBytes, tables int64, err error) {
	err = walk(v.dir(), func(path string, info fs.FileInfo) {
		switch filepath.Ext(path) {
		case ".sst":
			size.tables += info.Size()
			tables++
		case ".vlog":
			// A writer that is killed leaves its log at 128 MiB, nearly all of it a hole.
			size.logs += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
	})
	return size, tables, err
}

// compactIfDue rewrites the newest volume if it has many small tables. If that fails the volume is
// as it was, and the next write tries again.
func (s shelf) compactIfDue() {
	volumes, _ := s.volumes()
	if len(volumes) == 0 {
		return
	}
	v := volumes[len(volumes)-1]
	size, tables, err := v.measure()
	if err == nil && tables >= spareTables+2*size.tables/v.shelf.memtable {
		_ = v.rewrite(nil, nil)
	}
}
