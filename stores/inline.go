package stores

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// inlineDir lies beside the store and not in it, where the guard would refuse a workflow its own folder.
const inlineDir = "../inline"

// The entries of the inline folder. Purging leaves any other, since the folder around the store may be a person's.
const (
	// InlineSeal is how many hex digits of a workflow's seal name its folder.
	InlineSeal = 16
	// InlineTools is a folder of workflows with one file each.
	InlineTools = "tools"
	// InlineDraft starts the name of a folder whose workflow has no seal yet.
	InlineDraft = ".new-"
)

// InlineFolder makes the folder of the workflows that came with no file, and returns its canonical path.
func (s *Store) InlineFolder() (string, error) {
	if err := os.MkdirAll(s.root.Path(inlineDir), 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(s.root.Path(inlineDir))
}

func (s *Store) purgeInline(p purge) error {
	folder, err := filepath.EvalSymlinks(s.root.Path(inlineDir))
	if err != nil {
		return disk.UnlessMissing(err)
	}
	dir, file := filepath.Split(string(p.Path))
	if dir == filepath.Join(folder, InlineTools)+"/" {
		return disk.RemoveEntries(dir, func(name string) bool { return name == file })
	}
	return disk.RemoveEntries(folder, func(name string) bool {
		ours := name == InlineTools || strings.HasPrefix(name, InlineDraft) || len(name) == InlineSeal && strings.Trim(name, "0123456789abcdef") == ""
		return ours && (p.takes(categoryInline) || dir == filepath.Join(folder, name)+"/")
	})
}
