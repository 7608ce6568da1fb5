// Package badgerdb keeps keys and values in badger databases that many short-lived processes share.
// It also notices when a file of a database is lost or changed, which badger does not.
//
// It is the only importer of badger. Of wfa it imports only stores/internal/disk and guard/effect/pinned.
package badgerdb

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Folder is a folder of badger databases, called volumes, under one lock.
//
// Badger compacts in the background of a long-lived process, which suits neither short visits nor
// a purge. So its compactors are off. A volume is instead copied to its next generation, which
// appears by one rename and holds no byte of what was deleted.
type Folder struct {
	Dir      string
	root     disk.Root
	memtable int64 // a transaction may fill 15% of it
	inline   int64 // longer values go to badger's value log
	checks   checks
}

// checks says when a folder's readers look for changed bytes.
type checks int

const (
	// checkAsRead checks each block as it is read, so a small question to a large volume stays cheap.
	checkAsRead checks = iota
	// checkFirst checks every table before any is read.
	checkFirst
	// checkNever also ignores the inventory.
	checkNever
)

// History returns the folder of the audit's volumes.
func History(root disk.Root) Folder {
	return Folder{Dir: root.Path(disk.HistoryDir), root: root, memtable: 2 << 20, inline: 80 << 10}
}

// Documents returns the folder of the documents' one volume.
func Documents(root disk.Root) Folder {
	return Folder{Dir: root.Path(disk.DocumentsDir), root: root, memtable: 16 << 20, inline: 32 << 10, checks: checkFirst}
}

// Unchecked returns f for a reader that ignores checksums and the inventory, so that it can reach and name an edited record.
func (f Folder) Unchecked() Folder {
	f.checks = checkNever
	return f
}

// Locked runs work with the folder's lock.
func (f Folder) Locked(how int, work func() error) error {
	held := false
	err := disk.WithLock(f.Dir, how, func() error { held = true; return work() })
	if !held && errors.Is(err, fs.ErrNotExist) {
		return disk.Unreadable(f.Dir, err)
	}
	return err
}

// draft is the name of a volume that is being made or removed.
func (f Folder) draft() string { return filepath.Join(f.Dir, "draft") }

// found lists the newest generation of each volume that is there, in order.
func (f Folder) found(listed inventory) ([]Volume, error) {
	all, err := disk.Names(f.Dir)
	var found []Volume
	for _, name := range all {
		v := Volume{folder: f}
		number, generation, _ := strings.Cut(name, ".")
		v.Number, _ = strconv.Atoi(number)
		if v.generation, _ = strconv.Atoi(generation); name != v.name() {
			continue
		}
		if l := listed[v.Number]; l.generation == v.generation {
			v.listed = l.files
		}
		if last := len(found) - 1; last < 0 || found[last].Number != v.Number {
			found = append(found, v)
		} else if found[last].generation < v.generation {
			found[last] = v
		}
	}
	return found, err
}

// Volumes lists the newest generation of each volume, in order. It fails if one is missing.
func (f Folder) Volumes() ([]Volume, error) {
	if f.checks == checkNever {
		return f.found(nil)
	}
	listed, err := f.readInventory()
	if err != nil {
		return nil, err
	}
	found, err := f.found(listed)
	if lost, ok := f.firstMissing(listed, found); ok && err == nil {
		return nil, disk.Damagef(lost.Dir(), "is missing")
	}
	return found, err
}

// firstMissing looks for a volume that is listed and not found, or that leaves a gap in the numbers.
func (f Folder) firstMissing(listed inventory, found []Volume) (lost Volume, ok bool) {
	note := func(number int) {
		if !ok || number < lost.Number {
			lost, ok = Volume{folder: f, Number: number, generation: listed[number].generation}, true
		}
	}
	generations := make(map[int]int, len(found))
	for i, v := range found {
		if generations[v.Number] = v.generation; i > 0 && v.Number != found[i-1].Number+1 {
			note(found[i-1].Number + 1)
		}
	}
	for number, l := range listed {
		if generation, there := generations[number]; !there || generation < l.generation {
			note(number)
		}
	}
	return lost, ok
}

// Current is [Folder.Volumes] for a holder of the exclusive lock. It enters new volumes and generations
// in the inventory, and then removes drafts and old generations.
func (f Folder) Current() ([]Volume, error) {
	volumes, err := f.Volumes()
	if err != nil {
		return nil, err
	}
	listed, err := f.readInventory()
	if err != nil {
		return nil, err
	}
	// Those before the first that is listed were left by a trim, which the next one finishes.
	first := slices.IndexFunc(volumes, func(v Volume) bool { _, known := listed[v.Number]; return known })
	keep := map[string]bool{}
	var fresh []Volume
	for i, v := range volumes {
		l, known := listed[v.Number]
		if keep[v.name()] = true; known && l.generation < v.generation || !known && i >= first {
			fresh = append(fresh, v)
		}
	}
	if len(fresh) > 0 {
		if err := disk.SyncDir(f.Dir); err != nil {
			return nil, err
		}
		if err := f.enter(fresh...); err != nil {
			return nil, err
		}
		if volumes, err = f.Volumes(); err != nil {
			return nil, err
		}
	}
	return volumes, disk.DropEntries(f.Dir, func(name string) bool { return !keep[name] })
}

// Remove deletes the volumes up to a number. It needs the exclusive lock.
func (f Folder) Remove(through int) error {
	if err := f.Forget(func(number int) bool { return number <= through }); err != nil {
		return err
	}
	volumes, err := f.Current()
	for _, v := range volumes {
		if err == nil && v.Number <= through {
			// Under any other name it is no volume, however much of it a kill leaves.
			err = cmp.Or(os.Rename(v.Dir(), f.draft()), os.RemoveAll(f.draft()), disk.SyncDir(f.Dir))
		}
	}
	return err
}

// CompactIfDue rewrites the newest volume if it has many small tables. If that fails, the next write tries again.
func (f Folder) CompactIfDue() {
	if volumes, _ := f.Volumes(); len(volumes) > 0 {
		v := volumes[len(volumes)-1]
		if size, err := v.Size(); err == nil && size.TableCount >= maxSmallTables+2*size.Tables/f.memtable {
			_ = v.Rewrite(nil, nil)
		}
	}
}
