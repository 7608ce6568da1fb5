package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// blank is the path of an empty file that stands in for a writable one that
// does not exist yet. It is dated 1970, so that any write to it shows and make
// takes it for out of date.
type blank string

// createMissing creates what the policy lets children write and they could not
// create themselves. What wfa cannot create either is left to the child to report.
func createMissing(p Policy) []blank {
	var blanks []blank
	writes, denied := cleaned(p.Writes), cleaned(p.Deny)
	for _, path := range writes {
		covered := slices.ContainsFunc(writes, func(folder string) bool {
			// Beside a denied folder, children can create nothing.
			return folder != path && effect.Within(path, folder) &&
				!slices.ContainsFunc(denied, func(d string) bool { return effect.Within(d, existingParent(path)) && effect.Within(d, folder) })
		})
		if _, err := os.Lstat(path); err == nil || covered || below(path, denied) {
			continue
		}
		if behindLink(path) {
			continue
		}
		isFolder := slices.ContainsFunc(p.Writes, func(other string) bool { return strings.HasPrefix(other, path+"/") })
		if isFolder {
			_ = os.MkdirAll(path, 0o777)
		} else if blank(path).create() {
			blanks = append(blanks, blank(path))
		}
	}
	return blanks
}

func behindLink(path string) bool {
	parent := []string{existingParent(path)}
	return !slices.Equal(resolved(parent), parent)
}

// existingParent returns the nearest thing above path that exists.
func existingParent(path string) string {
	for {
		path = filepath.Dir(path)
		if _, err := os.Lstat(path); err == nil || path == "/" {
			return path
		}
	}
}

func (b blank) create() bool {
	_ = os.MkdirAll(filepath.Dir(string(b)), 0o777)
	f, err := os.OpenFile(string(b), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return false
	}
	f.Close()
	return os.Chtimes(string(b), time.Time{}, time.Unix(0, 0)) == nil
}

func (b blank) unused() bool {
	info, err := os.Lstat(string(b))
	return err == nil && info.Size() == 0 && info.ModTime().Unix() == 0
}

func (b blank) removeIfUnused() {
	if b.unused() {
		_ = os.Remove(string(b))
	}
}

// move renames an unused blank, which stays the file that the rules name. It replaces nothing,
// and fails across file systems.
func (b blank) move(to blank) bool {
	return b.unused() && unix.Renameat2(unix.AT_FDCWD, string(b), unix.AT_FDCWD, string(to), unix.RENAME_NOREPLACE) == nil
}
