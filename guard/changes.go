package guard

import (
	"io/fs"
	"os"
)

// watchedFile is a real path, and what was there before an effect.
type watchedFile struct {
	path string
	was  fs.FileInfo
}

// Watch notes the state of some files, so that the call's outcome can list those that changed.
// They replace any that the call watched before.
func (c *Call) Watch(paths ...string) {
	c.watched = make([]watchedFile, len(paths))
	for i, path := range paths {
		was, _ := os.Lstat(path)
		c.watched[i] = watchedFile{path, was}
	}
}

// changes compares the watched files with how they were.
func (c *Call) changes() []FileChange {
	var changes []FileChange
	for _, file := range c.watched {
		change := FileChange{Path: c.gate.Judge.Relative(file.path)}
		now, _ := os.Lstat(file.path)
		switch was := file.was; {
		case was == nil && now != nil:
			change.Change = "created"
		case was != nil && now == nil:
			change.Change = "removed"
		case was != nil && (!os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime())):
			change.Change = "changed"
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}
