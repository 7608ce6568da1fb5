package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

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

// Absolute is the inverse of relative.
func (j *Judge) Absolute(path string) string { return Absolute(j.Dir, path) }

func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
