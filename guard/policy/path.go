package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Absolute returns path in clean, absolute form. A relative path starts at dir.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// RealPath follows the links in path. If that fails, it returns path unchanged.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// Relative names a resolved path as grants do.
func (j *Judge) Relative(path string) string {
	if !effect.Within(path, j.Dir) || j.Dir == "/" {
		return path
	}
	return cmp.Or(strings.TrimPrefix(path[len(j.Dir):], "/"), ".")
}

// Absolute is the inverse of [Judge.Relative].
func (j *Judge) Absolute(path string) string { return Absolute(j.Dir, path) }

// IsDir reports whether path is a folder, or a link to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
