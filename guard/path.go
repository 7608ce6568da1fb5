package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// relative names a resolved path as grants do.
func (j *judge) relative(path string) string {
	if !effect.Within(path, j.dir) || j.dir == "/" {
		return path
	}
	return cmp.Or(strings.TrimPrefix(path[len(j.dir):], "/"), ".")
}

// absolute is the inverse of relative.
func (j *judge) absolute(path string) string { return absolute(j.dir, path) }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
