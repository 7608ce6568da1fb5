package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Repair is a repair under way. Each step changes last whatever shows the damage, so a repair that is killed can be done again.
type Repair struct {
	Root Root
	// Folder holds what was set aside, if anything was.
	Folder string
	// Steps says in one line each what was done, and what is lost.
	Steps []string
}

// Say adds a step.
func (r *Repair) Say(format string, args ...any) {
	r.Steps = append(r.Steps, fmt.Sprintf(format, args...))
}

// SetAside durably moves those of the paths that exist into the repair's folder.
func (r *Repair) SetAside(paths ...string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r.Folder = cmp.Or(r.Folder, r.Root.Path(DamagedDir, time.Now().UTC().Format("20060102-150405.000")))
		to := filepath.Join(r.Folder, strings.TrimPrefix(path, string(r.Root)))
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		if err := cmp.Or(os.Rename(path, to), SyncDir(filepath.Dir(to)), SyncDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	return nil
}
