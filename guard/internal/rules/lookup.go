package rules

import (
	"bytes"
	"io"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// defaultPath is searched when PATH is not set.
const defaultPath = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

// findProgram returns the absolute path that name would run, or "".
func (r *reader) findProgram(sh shell, name string) string {
	if strings.HasPrefix(name, "~/") { // nothing has expanded it, and nothing will
		name = "./" + name
	}
	if strings.Contains(name, "/") {
		return r.executable(sh, name)
	}
	search, ok := r.text(sh, "PATH")
	if !ok {
		search = defaultPath
	}
	for dir := range strings.SplitSeq(search, ":") {
		if dir == "" {
			dir = "."
		}
		if found := r.executable(sh, dir+"/"+name); found != "" {
			return found
		}
	}
	return ""
}

func (r *reader) executable(sh shell, name string) string {
	abs := r.absolute(sh, name)
	var stat unix.Stat_t
	if !known(abs) || unix.Stat(abs, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Mode&0o111 == 0 {
		return ""
	}
	if strings.Contains(abs, "..") {
		return r.resolve(abs, false)
	}
	return path.Clean(abs)
}

// identify finds the call's program and settles under which name it is judged.
// It reports whether the program is the system's own.
func (c *call) identify(name string) bool {
	r := c.r
	c.base = canonical(path.Base(name))
	c.Program = r.findProgram(c.sh, name)
	file := c.Program
	if file == "" {
		if !strings.Contains(name, "/") {
			return false
		}
		file = r.absolute(c.sh, name) // an earlier command of the line may make it
	}
	resolved := r.resolve(file, true)
	if r.downloads[resolved] {
		r.note(runDownload.on(shown(name)))
	}
	r.note(r.scope.judge(look, resolved, false))
	system := c.Program != "" && r.scope.systemProgram(resolved)
	if system && (resolved == file || r.scope.systemProgram(file)) && lookupProgram(c.base) != nil {
		return true // such as reboot, which is a link to systemctl
	}
	if original := r.copies[resolved]; original != "" {
		resolved = original
	} else if !system && c.Program != "" {
		head, size := fileHead(resolved)
		if bytes.IndexByte(head, 0) < 0 {
			c.Scripts = append(c.Scripts, resolved)
		} else if original := originalOf(resolved, size); original != "" {
			resolved = original
		}
	}
	// A program with many names, such as busybox, goes by the one it was called by.
	if target := canonical(path.Base(resolved)); lookupProgram(target) != nil && !listed(manyNamed, target) {
		c.base = target
	}
	return system
}

const manyNamed = "busybox toybox coreutils"

func (s *Scope) systemProgram(resolved string) bool {
	return covered(programFolders, resolved) && (!effect.Within(resolved, s.Workflow) || !covered(programFolders, s.Workflow))
}

// fileHead returns the first bytes and the size of a file. One that cannot be read is no script.
func fileHead(name string) ([]byte, int64) {
	f, err := os.Open(name)
	if err != nil {
		return []byte{0}, 0
	}
	defer f.Close()
	head := make([]byte, 80) // as many as bash looks at
	n, _ := f.Read(head)
	size, _ := f.Seek(0, io.SeekEnd)
	if bytes.HasPrefix(head, []byte("#!")) {
		n = 2
	}
	return head[:n], size
}

// copiedPrograms are recognised under any name.
const copiedPrograms = `rm dd cp mv ln tee find xargs env chmod chown shred truncate sed tar cat base64
	sh bash dash zsh curl wget nc ssh scp rsync sudo su`

var programsBySize = sync.OnceValue(func() map[int64][]string {
	sizes := map[int64][]string{}
	for name := range strings.FieldsSeq(copiedPrograms) {
		for _, dir := range [...]string{"/usr/bin/", "/bin/"} {
			if info, err := os.Lstat(dir + name); err == nil && info.Mode().IsRegular() {
				sizes[info.Size()] = append(sizes[info.Size()], dir+name)
				break
			}
		}
	}
	return sizes
})

// originalOf returns the system program that a file is a copy of, or "".
func originalOf(name string, size int64) string {
	for _, original := range programsBySize()[size] {
		a, errA := os.ReadFile(name)
		b, errB := os.ReadFile(original)
		if errA == nil && errB == nil && bytes.Equal(a, b) {
			return original
		}
	}
	return ""
}
