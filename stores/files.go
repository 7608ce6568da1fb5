package stores

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Area is a category of plain files in which each workflow has a folder of its own.
type Area string

// The areas.
const (
	AreaSchedules   Area = disk.SchedulesDir
	AreaSessions    Area = disk.SessionsDir
	AreaScreenshots Area = disk.ScreenshotsDir
	AreaGrants      Area = disk.GrantsDir
)

func areas() []string {
	return []string{disk.SchedulesDir, disk.SessionsDir, disk.ScreenshotsDir, disk.GrantsDir}
}

// Folder returns where an area keeps the files of the workflow at a canonical
// path, or for "" those of no workflow. It need not exist: the caller makes it,
// with mode 0700 and files of mode 0600. Purging the area or the workflow removes it.
func (s *Store) Folder(area Area, path string) string {
	return s.root.Path(string(area), workflowFolder(path))
}

func workflowFolder(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:16])
}

// Constant returns the content of a private file at the top of the store. The first
// call, among all processes, sets it to its fresh value. No purge removes it.
func (s *Store) Constant(name string, fresh []byte) ([]byte, error) {
	data, err := os.ReadFile(s.root.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, disk.Fault(err)
	}
	f, err := os.CreateTemp(string(s.root), name+".*")
	if err != nil {
		return nil, disk.Fault(err)
	}
	defer os.Remove(f.Name())
	_, err = f.Write(fresh)
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = os.Link(f.Name(), s.root.Path(name))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, disk.Fault(err)
	}
	data, err = os.ReadFile(s.root.Path(name))
	return data, disk.Fault(err)
}
