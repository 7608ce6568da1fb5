package stores

import (
	"cmp"
	"os"
	"strings"

	"github.com/workflow-automator/wfa/stores/audit"
	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Repaired is what [Repair] did.
type Repaired struct {
	// Folder holds what was set aside, if anything was.
	Folder string `json:"folder,omitempty"`
	// Steps says in one line each what was done, and what is lost. It is empty for a whole store.
	Steps []string `json:"steps"`
}

// Repair makes the damaged store in dir usable again. It moves each damaged part to a folder of
// its own, deletes no file, and records that in the audit. No approval survives any doubt.
// It works where [Open] fails.
func Repair(dir, actor string) (Repaired, error) {
	s, err := storeAt(dir)
	if err != nil {
		return Repaired{}, disk.Fault(err)
	}
	r := &disk.Repair{Root: s.root, Steps: []string{}}
	if _, err := os.Stat(string(s.root)); err != nil {
		return Repaired{r.Folder, r.Steps}, disk.Fault(disk.UnlessMissing(err))
	}
	err = disk.WithLock(string(s.root), disk.Exclusive, func() error {
		if err := disk.NeedRoom(string(s.root), 0); err != nil {
			return err
		}
		// The upgrade below writes a missing format file.
		_, err := s.root.Format()
		if disk.IsDamage(err) {
			r.Say("wrote the format file again: nothing is lost")
			err = r.SetAside(s.root.Path(disk.FormatFile))
		}
		if disk.UnlessMissing(err) != nil {
			return err
		}
		if _, err := s.journals.Names(); disk.IsDamage(err) {
			r.Say("made the folder of journals again: the newest records of the audit may have gone with it")
		}
		if err := s.makeFolders(); err != nil {
			return err
		}
		if err := disk.UnlessDamage(s.upgrade()); err != nil {
			return err
		}
		if err := s.lockAll(func() error { return cmp.Or(s.Documents.Repair(r), audit.Repair(s.History, r)) }); err != nil {
			return err
		}
		return s.upgrade()
	})
	if len(r.Steps) > 0 {
		err = cmp.Or(err, s.Log(Record{Kind: KindPurge, Actor: actor, Status: StatusSuccess, Summary: "repaired the store: " + strings.Join(r.Steps, "; ")}))
	}
	return Repaired{r.Folder, r.Steps}, disk.Fault(err)
}
