package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/backup"
	"github.com/workflow-automator/wfa/guard/internal/safefile"
)

// File is a file being written. Readers see the old content until Commit, and without Commit nothing changes.
type File struct {
	handles *Handles
	file    *os.File
	// path is the name that the script gave.
	path string
	// Real is the file's absolute path, with links resolved.
	Real string
	// pending is set until the temporary file has its name, and replaces if another file has that name.
	pending, replaces, synced bool
	// sum is the hash of the bytes written, for an undo.
	sum     xxhash.Digest
	written int64
}

// hashedFile is the size up to which an undo compares a file's content, and not only its size and time.
const hashedFile = 1 << 20

// Create starts to replace a file, making its folders. A file that exists
// keeps its mode and owner; a new one gets mode, less the umask.
func (h *Handles) Create(path string, mode fs.FileMode) (*File, error) {
	f := &File{handles: h, path: path}
	err := h.write(path, func(resolved string) error { return f.open(resolved, mode) })
	if f.file != nil {
		h.OnClose(f.discard)
	}
	return f, err
}

func (f *File) open(resolved string, mode fs.FileMode) (err error) {
	f.Real = resolved
	old, _ := os.Lstat(f.Real)
	if old != nil && !old.Mode().IsRegular() {
		f.file, err = os.OpenFile(f.Real, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		return err
	}
	if old != nil {
		if err := syscall.Access(f.Real, 0o2); err != nil { // a rename would get past a read-only file
			return err
		}
		mode = old.Mode().Perm()
	}
	temp, err := f.handles.call.gate.Temps.Beside(f.Real)
	if err != nil {
		return effect.StorageFault(err)
	}
	if f.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return err
	}
	f.pending, f.replaces = true, old != nil
	f.sum.Reset()
	if old != nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = f.file.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		return f.file.Chmod(mode)
	}
	return nil
}

// Append adds content to the end of a file, making it and its folders. After a failure no part of it stays.
func (h *Handles) Append(path, content string) error {
	c, stays := h.call, 0
	content, err := c.unmasked(content)
	if err != nil {
		return err
	}
	if c.CutAppend != nil {
		content = c.CutAppend().Unwritten(content)
	}
	err = h.write(path, func(resolved string) error {
		return c.gate.Backups.Append(c.Key, resolved, content, func() (_ int, err error) {
			stays, err = safefile.Append(resolved, content)
			return stays, err
		})
	})
	if err != nil && stays > 0 {
		fault := effect.AsFault(err, effect.KindFile)
		fault.Message, fault.Unsure = fmt.Sprintf("%s; %d of %d bytes were added", fault.Message, stays, len(content)), true
		return fault
	}
	return err
}

// write calls open with the real path of a file, and again after making its folders if they are missing.
func (h *Handles) write(path string, open func(resolved string) error) error {
	resolved, err := h.resolve(path, effect.Write)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, "/") {
		return effect.Faultf(effect.KindFile, "cannot write %s, which names a folder", path).Hintf("add the file's name")
	}
	if err = open(resolved); errors.Is(err, fs.ErrNotExist) {
		if err = h.mkdirAll(filepath.Dir(resolved), 0o777); err == nil {
			err = open(resolved)
		}
	}
	return h.fileFault("write", path, err)
}

// Write implements [io.Writer]. It writes the bytes as they are, with any masks.
func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	if f.written += int64(n); f.pending && f.written <= hashedFile {
		_, _ = f.sum.Write(data[:n])
	}
	return n, f.handles.fileFault("write", f.path, err)
}

// WriteString is Write for the effect's Content. It puts the real bytes in place of any masks.
func (f *File) WriteString(content string) (int, error) {
	text, err := f.handles.call.unmasked(content)
	if err != nil {
		return 0, err
	}
	n, err := f.file.WriteString(text)
	if f.written += int64(n); f.pending && f.written <= hashedFile {
		_, _ = f.sum.WriteString(text[:n])
	}
	if err != nil {
		return 0, f.handles.fileFault("write", f.path, err)
	}
	return len(content), nil
}

// Chmod gives the file a mode, whatever the umask and the mode of the file that it replaces. A device or pipe keeps its own.
func (f *File) Chmod(mode fs.FileMode) error {
	if !f.pending {
		return nil
	}
	return f.handles.fileFault("set the mode of", f.path, f.file.Chmod(mode))
}

// Sync has what was written reach the disk. Nothing may be written after it.
func (f *File) Sync() error {
	f.synced = true
	return f.handles.fileFault("write", f.path, safefile.Flush(f.file))
}

// Commit puts the file in place. If it replaces another, it is synced first, so that a power cut cannot leave it empty.
func (f *File) Commit() error {
	if f.replaces && !f.synced {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	info, err := f.file.Stat()
	if err = cmp.Or(err, f.file.Close()); err == nil && f.pending {
		var sum uint64
		if f.written == info.Size() && f.written <= hashedFile {
			sum = f.sum.Sum64()
		}
		c := f.handles.call
		err = c.gate.Backups.Replace(c.Key, f.Real, backup.StateOf(f.Real, info), sum, func() error { return os.Rename(f.file.Name(), f.Real) })
		f.pending = err != nil
	}
	return f.handles.fileFault("write", f.path, err)
}

// discard drops a file that was not committed.
func (f *File) discard() {
	f.file.Close()
	if f.pending {
		os.Remove(f.file.Name())
	}
}
