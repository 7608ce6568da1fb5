package documents

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Upgrade brings the store to the present format, and calls others to do so for all but the
// documents. It needs the exclusive lock. It writes the format file after the files which that promises.
func (db *DB) Upgrade(others func() error) error {
	log, err := db.transact(nil, func(*Tx) {})
	if err != nil {
		return err
	}
	// Numbered updates show that the store has lost its serial file along with its format.
	if _, err := os.Stat(db.root.Path(disk.SerialFile)); err != nil && log.last > 0 {
		return cmp.Or(db.root.WriteFormat(), disk.Unreadable(db.root.Path(disk.SerialFile), err))
	}
	if err := errors.Join(others(), db.folder.MakeInventory()); err != nil {
		return err
	}
	if err := db.root.WriteFile(disk.SerialFile, serialFrame(log.acknowledged)); err != nil {
		return err
	}
	if err := db.root.WriteFormat(); err != nil || log.size == 0 {
		return err
	}
	// The updates of an earlier format have no serial numbers. This one vouches for them.
	return db.appendChanges(&log, changes{})
}

// Check reads every byte of the documents, and reports damage.
func (db *DB) Check() error { return db.folder.Locked(disk.Shared, db.examine) }

// examine needs the documents' lock.
func (db *DB) examine() error {
	if _, err := db.transact(nil, func(*Tx) {}); err != nil {
		return err
	}
	volumes, err := db.folder.Volumes()
	for _, v := range volumes {
		err = cmp.Or(err, v.Examine())
	}
	return err
}

// Purge removes the documents that picked chooses by their table and workflow. It needs the exclusive
// lock. It rewrites the database even if nothing matches, since deleted documents linger in old tables.
func (db *DB) Purge(picked func(t Table, path string) bool) error {
	log, err := db.transact(nil, func(*Tx) {})
	if err == nil {
		// A new serial number makes every copy of the log or of a cache file out of date.
		err = db.appendChanges(&log, changes{})
	}
	if err == nil {
		err = db.foldChanges(log)
	}
	if err == nil {
		err = disk.RemoveEntries(db.root.Path(disk.CacheDir), disk.EveryEntry)
	}
	if err != nil {
		return err
	}
	volumes, err := db.folder.Current()
	if err != nil || len(volumes) == 0 {
		return err
	}
	return volumes[0].Rewrite(func(key []byte) bool {
		t, rest, _ := strings.Cut(string(key), "\x00")
		path, _, _ := strings.Cut(rest, "\x00")
		return string(key) != serialKey && picked(Table(t), path)
	}, nil)
}

// Repair needs the exclusive lock. It keeps all of the documents or none, since any part alone may be out of date.
func (db *DB) Repair(r *disk.Repair) error {
	if err := db.folder.RepairInventory(r); err != nil {
		return err
	}
	_, err := db.readSerial()
	if disk.IsDamage(err) {
		err = db.repairSerial(r)
	}
	if err == nil {
		err = db.examine()
	}
	if !disk.IsDamage(err) {
		return err
	}
	r.Say("set the documents aside: approve and schedule your workflows again; their state starts empty, and pending requests and lessons are gone")
	// Until the last step, this number is one that no log or database can reach.
	if err := db.root.WriteFile(disk.SerialFile, serialFrame(1<<63)); err != nil {
		return err
	}
	if err := r.SetAside(db.root.Path(disk.ChangesFile), db.root.Path(disk.CacheDir)); err != nil {
		return err
	}
	if err := db.folder.SetAside(r, 0); err != nil {
		return err
	}
	return db.root.WriteFile(disk.SerialFile, serialFrame(0))
}

// repairSerial keeps documents that fit together, although nothing shows that they are the newest.
// The last update may have been a revoke, so it withdraws every approval.
func (db *DB) repairSerial(r *disk.Repair) error {
	withdrawn := changes{}
	log, err := db.transactAfter(0, withdrawn, func(tx *Tx) {
		for _, t := range []Table{Approvals, Drafts} {
			for key := range tx.Scan(t, "") {
				withdrawn[t.key(key)] = nil
			}
		}
	})
	if err == nil {
		err = r.SetAside(db.root.Path(disk.SerialFile))
	}
	if err == nil {
		// An empty serial file is still damage. The update fills it in.
		err = db.root.WriteFile(disk.SerialFile, nil)
	}
	if err == nil {
		err = db.appendChanges(&log, withdrawn)
	}
	if err != nil {
		return err
	}
	r.Say("made %s again and withdrew every approval: approve your workflows again; state and schedules are kept", disk.SerialFile)
	return db.root.WriteFile(disk.SerialFile, serialFrame(log.last))
}
