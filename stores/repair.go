package stores

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Repaired is what [Repair] did.
type Repaired struct {
	// Folder holds what was set aside, if anything was.
	Folder string `json:"folder,omitempty"`
	// Steps says in one line each what was done, and what is lost. It is empty for a whole store.
	Steps []string `json:"steps"`
}

// repair is a repair under way. Whatever shows the damage is changed last, so one that is killed can be done again.
type repair struct {
	*Store
	done Repaired
}

// Repair makes the damaged store in dir usable again. It moves each damaged part to a folder of
// its own, deletes no file, and records that in the audit. No approval survives any doubt.
// It works where [Open] fails.
func Repair(dir, actor string) (Repaired, error) {
	s, err := storeAt(dir)
	if err != nil {
		return Repaired{}, fault(err)
	}
	r := repair{s, Repaired{Steps: []string{}}}
	if _, err := os.Stat(s.dir); err != nil {
		return r.done, fault(unlessMissing(err))
	}
	err = withLock(s.dir, exclusive, func() error {
		if err := needRoom(s.dir, 0); err != nil {
			return err
		}
		if err := r.mendFormat(); err != nil {
			return err
		}
		if _, err := s.journalNames(); IsDamage(err) {
			r.say("made the folder of journals again: the newest records of the audit may have gone with it")
		}
		if err := s.makeFolders(); err != nil {
			return err
		}
		if err := unlessDamage(s.upgrade()); err != nil {
			return err
		}
		if err := s.lockShelves(func() error { return cmp.Or(r.mendDocuments(), r.mendHistory(), r.mendJournals()) }); err != nil {
			return err
		}
		return s.upgrade()
	})
	if len(r.done.Steps) > 0 {
		err = cmp.Or(err, s.Log(Record{Kind: KindPurge, Actor: actor, Status: StatusSuccess, Summary: "repaired the store: " + strings.Join(r.done.Steps, "; ")}))
	}
	return r.done, fault(err)
}

func (r *repair) say(format string, args ...any) {
	r.done.Steps = append(r.done.Steps, fmt.Sprintf(format, args...))
}

// place returns where a path of the store is set aside, and makes the folder for it.
func (r *repair) place(path string) (string, error) {
	if r.done.Folder == "" {
		r.done.Folder = r.path(damagedDir, time.Now().UTC().Format("20060102-150405.000"))
	}
	to := filepath.Join(r.done.Folder, strings.TrimPrefix(path, r.dir))
	return to, os.MkdirAll(filepath.Dir(to), 0o700)
}

// setAside durably moves those of the paths that exist.
func (r *repair) setAside(paths ...string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		to, err := r.place(path)
		if err == nil {
			err = os.Rename(path, to)
		}
		if err != nil {
			return err
		}
		if err := cmp.Or(syncDir(filepath.Dir(to)), syncDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	return nil
}

// setVolumesAside moves every generation of the volumes from a number on, newest first.
func (r *repair) setVolumesAside(s shelf, from int) error {
	all, err := names(s.dir)
	for _, name := range slices.Backward(all) {
		if err == nil && name >= fmt.Sprintf(volumeName, from, 0) {
			err = r.setAside(filepath.Join(s.dir, name))
		}
	}
	if err != nil {
		return err
	}
	return s.forget(func(number int) bool { return number >= from })
}

// mendFormat leaves the store with no format file, which upgrade then writes.
func (r *repair) mendFormat() error {
	if _, err := readFormat(r.dir); !IsDamage(err) {
		return unlessMissing(err)
	}
	r.say("wrote the format file again: nothing is lost")
	return r.setAside(r.path(formatFile))
}

// mendInventory replaces a damaged inventory by an empty one, to which the next writer adds what it finds.
func (r *repair) mendInventory(s shelf) error {
	if _, err := s.readInventory(); !IsDamage(err) {
		return err
	}
	r.say("made %s again from the files that are there", filepath.Base(s.inventoryPath()))
	if err := r.setAside(s.inventoryPath()); err != nil {
		return err
	}
	if err := s.forget(func(int) bool { return true }); err != nil {
		return err
	}
	_, err := s.current()
	return unlessDamage(err)
}

// mendDocuments keeps all of the documents or none, since any part alone may be out of date.
func (r *repair) mendDocuments() error {
	if err := r.mendInventory(r.documents); err != nil {
		return err
	}
	_, err := r.readSerial()
	if IsDamage(err) {
		err = r.mendSerial()
	}
	if err == nil {
		err = r.examineDocuments()
	}
	if !IsDamage(err) {
		return err
	}
	r.say("set the documents aside: approve and schedule your workflows again; their state starts empty, and pending requests and lessons are gone")
	// Until the last step, this number is one that no log or database can reach.
	if err := r.writeFile(serialFile, serialFrame(1<<63)); err != nil {
		return err
	}
	if err := r.setAside(r.path(changesFile), r.path(cacheDir)); err != nil {
		return err
	}
	if err := r.setVolumesAside(r.documents, 0); err != nil {
		return err
	}
	return r.writeFile(serialFile, serialFrame(0))
}

// mendSerial keeps documents that fit together, although nothing shows that they are the newest.
// The last update may have been a revoke, so it withdraws every approval.
func (r *repair) mendSerial() error {
	withdrawn := changes{}
	log, err := r.transactAfter(0, withdrawn, func(tx *Tx) {
		for _, t := range []Table{TableApprovals, TableDrafts} {
			for key := range tx.Scan(t, "") {
				withdrawn[t.key(key)] = nil
			}
		}
	})
	if err == nil {
		err = r.setAside(r.path(serialFile))
	}
	if err == nil {
		// An empty serial file is still damage. The update fills it in.
		err = r.writeFile(serialFile, nil)
	}
	if err == nil {
		err = r.appendChanges(&log, withdrawn)
	}
	if err != nil {
		return err
	}
	r.say("made %s again and withdrew every approval: approve your workflows again; state and schedules are kept", serialFile)
	return r.writeFile(serialFile, serialFrame(log.last))
}

// mendJournals keeps the records of each damaged journal that come before the damage.
func (r *repair) mendJournals() error {
	all, err := r.journalNames()
	for _, name := range all {
		if err == nil {
			err = unlessMissing(r.mendJournal(name))
		}
	}
	if err != nil {
		return err
	}
	volumes, err := r.history.volumes()
	if err != nil {
		return err
	}
	h, err := lastHead(volumes)
	if err != nil {
		return err
	}
	return r.eachLoss(volumes, h, func(receipt string, loss error) error {
		if !IsDamage(loss) {
			return loss
		}
		journal, _ := parseReceipt(receipt)
		r.say("gave up the lost records of journal %s: the audit goes on without them", journal)
		return r.setAside(r.path(journalsDir, receipt))
	})
}

func (r *repair) mendJournal(name string) error {
	u, err := r.openJournal(name)
	if err != nil {
		return err
	}
	defer closeJournals([]*unfolded{u})
	pass := func(*Record, int64) error { return nil }
	if err := u.read(pass); !IsDamage(err) {
		return err
	}
	end, _ := readFrames(u.file, 0, u.size, pass)
	data, err := os.ReadFile(u.file.Name())
	if err == nil {
		err = r.setAside(u.file.Name())
	}
	if err != nil {
		return err
	}
	r.say("set journal %s aside: the audit keeps its records up to the damage", name)
	return r.writeFile(filepath.Join(journalsDir, name), data[:end])
}

// mendHistory keeps the volumes before the first damaged one, and the chain goes on from those.
func (r *repair) mendHistory() error {
	if err := r.mendInventory(r.history); err != nil {
		return err
	}
	listed, err := r.history.readInventory()
	if err != nil {
		return err
	}
	found, err := r.history.found(listed)
	if err != nil {
		return err
	}
	first, damaged := r.history.firstMissing(listed, found)
	var kept []volume
	for _, v := range found {
		if damaged && v.number >= first.number {
			break
		}
		if err := v.examine(); IsDamage(err) {
			first, damaged = v, true
		} else if err != nil {
			return err
		} else {
			kept = append(kept, v)
		}
	}
	if !damaged {
		return nil
	}
	c, err := checkChain(kept)
	if err != nil {
		return err
	}
	// The record of a purge or a trim may be among those that go, and the chain does not hold without it.
	if !c.OK || c.Records == 0 {
		r.say("set the audit and the list of runs aside: a new chain starts")
		return r.setVolumesAside(r.history, 0)
	}
	r.say("set the audit after record %d aside, with its runs: the chain goes on from there", c.last())
	return r.setVolumesAside(r.history, first.number)
}

// checkChain follows the chain through some volumes, for a holder of the lock.
func checkChain(volumes []volume) (*chainCheck, error) {
	c := &chainCheck{}
	h, err := lastHead(volumes)
	c.start(h)
	for _, v := range volumes {
		if err == nil && c.Problem == "" {
			err = v.read(func(txn reader) error {
				return txn.scan([]byte{keyBlock}, nil, false, func(_, block []byte) error { return readBlock(string(block), c.next) })
			})
		}
	}
	c.finish(h)
	return c, err
}
