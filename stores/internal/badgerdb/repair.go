package badgerdb

import (
	"path/filepath"
	"slices"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// RepairInventory replaces a damaged inventory by one of the files that are there.
func (f Folder) RepairInventory(r *disk.Repair) error {
	if _, err := f.readInventory(); !disk.IsDamage(err) {
		return err
	}
	r.Say("made %s again from the files that are there", filepath.Base(f.InventoryPath()))
	if err := r.SetAside(f.InventoryPath()); err != nil {
		return err
	}
	if err := f.Forget(func(int) bool { return true }); err != nil {
		return err
	}
	_, err := f.Current()
	return disk.UnlessDamage(err)
}

// Sound returns the volumes before the first that is missing or damaged, and whether there is such a one.
func (f Folder) Sound() (sound []Volume, damaged bool, err error) {
	listed, err := f.readInventory()
	if err != nil {
		return nil, false, err
	}
	found, err := f.found(listed)
	lost, damaged := f.firstMissing(listed, found)
	for i, v := range found {
		if damaged && v.Number >= lost.Number {
			return found[:i], true, err
		}
		if err := v.Examine(); err != nil {
			return found[:i], true, disk.UnlessDamage(err)
		}
	}
	return found, damaged, err
}

// SetAside moves every generation of the volumes from a number on, newest first.
func (f Folder) SetAside(r *disk.Repair, from int) error {
	all, err := disk.Names(f.Dir)
	for _, name := range slices.Backward(all) {
		if err == nil && name >= (Volume{Number: from}).name() {
			err = r.SetAside(filepath.Join(f.Dir, name))
		}
	}
	if err != nil {
		return err
	}
	return f.Forget(func(number int) bool { return number >= from })
}
