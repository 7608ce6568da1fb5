package stores

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores/audit"
	"github.com/workflow-automator/wfa/stores/internal/badgerdb"
	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Finding is the result of one of Check's checks.
type Finding struct {
	// Name is "format", "databases", "permissions", "room", "purge" or "writable".
	Name string `json:"name"`
	// Problem is nil if all is well. Its hint names the fix.
	Problem *effect.Fault `json:"problem,omitempty"`
}

// Check examines the store, and reads every byte of its databases and journals. It does not
// follow the chain, which is Verify's work.
func (s *Store) Check() []Finding {
	finding := func(name string, err error) Finding {
		if err == nil {
			return Finding{Name: name}
		}
		return Finding{Name: name, Problem: effect.AsFault(disk.Fault(err), effect.KindStorage)}
	}
	_, format := s.root.Format()
	writable := disk.NeedWritable(string(s.root), s.root.Path(disk.FormatFile), s.root.Path(disk.SerialFile), s.root.Path(disk.ChangesFile), s.root.Path(disk.JournalsDir), s.root.Path(disk.HistoryDir), s.root.Path(disk.DocumentsDir))
	var room, purge error
	if writable == nil {
		room, purge = disk.NeedRoom(string(s.root), s.VolumeSize), disk.UnlessDamage(s.resumePurge())
	}
	return []Finding{
		finding("format", disk.UnlessMissing(format)),
		finding("databases", cmp.Or(s.Documents.Check(), audit.Check(s.History))),
		finding("permissions", disk.UnlessDamage(s.checkPermissions())),
		finding("room", room),
		finding("purge", purge),
		finding("writable", writable),
	}
}

func (s *Store) checkPermissions() error {
	var open []string
	note := func(path string, info fs.FileInfo) {
		if info.Mode().Perm()&0o077 != 0 && info.Mode()&fs.ModeSymlink == 0 {
			open = append(open, path)
		}
	}
	info, err := os.Stat(string(s.root))
	if err != nil {
		return err
	}
	note(string(s.root), info)
	for _, name := range []string{disk.FormatFile, disk.ChangesFile, disk.SerialFile, disk.DamagedDir, disk.JournalsDir, disk.CacheDir, disk.RunsDir, disk.ScreenshotsDir, disk.SchedulesDir, disk.GrantsDir} {
		err = errors.Join(err, disk.Walk(s.root.Path(name), note))
	}
	// The browser chooses the modes within a profile, and the folders above it keep others out.
	err = errors.Join(err, disk.Walk(s.root.Path(disk.SessionsDir), func(path string, info fs.FileInfo) {
		if path == s.root.Path(disk.SessionsDir) || filepath.Dir(path) == s.root.Path(disk.SessionsDir) {
			note(path, info)
		}
	}))
	// Badger's files are made private as a write ends, so none may be under way.
	for _, f := range []badgerdb.Folder{badgerdb.History(s.root), badgerdb.Documents(s.root)} {
		err = errors.Join(err, disk.Walk(f.InventoryPath(), note), f.Locked(disk.Shared, func() error { return disk.Walk(f.Dir, note) }))
	}
	if err != nil || open == nil {
		return err
	}
	return effect.Faultf(effect.KindStorage, "other users have access to %s (%d in all)", open[0], len(open)).
		Hintf("make it private with: chmod -R go-rwx %q", string(s.root))
}
