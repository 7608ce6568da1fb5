package stores

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// spareRoom is what must stay free beyond a write to badger, which maps its files into memory
// and so meets a full disk as a SIGBUS.
const spareRoom = 2 << 20

// fault turns an error of the system or of badger into one for a person.
func fault(err error) error {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*effect.Fault](err); ok {
		return f
	}
	switch {
	case errors.Is(err, errUndecodable):
		return effect.Faultf(effect.KindStorage, "wfa's data is damaged: a stored record cannot be read").Hintf(damageHint)
	case diskFull(err):
		return effect.Faultf(effect.KindStorage, "the disk is full, so wfa cannot keep its records").
			Hintf("free some space on the disk that holds wfa's data folder, then try again")
	case errors.Is(err, unix.EROFS):
		return effect.Faultf(effect.KindStorage, "wfa's data folder is on a read-only file system, so wfa cannot keep its records").
			Hintf("mount it for writing, or set WFA_HOME to a copy that can be written")
	case errors.Is(err, fs.ErrPermission):
		line, _, _ := strings.Cut(err.Error(), "\n")
		return effect.Faultf(effect.KindStorage, "cannot use wfa's data folder: %s", line).
			Hintf("run wfa as the folder's owner, who needs permission to read and write all of it (chmod -R u+rwX)")
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return effect.Faultf(effect.KindStorage, "cannot use wfa's data folder: %s", line).Hintf("check it with: wfa doctor")
}

// needWritable fails unless this user may write to each of the paths that exist.
func needWritable(paths ...string) error {
	for _, path := range paths {
		if err := unlessMissing(unix.Access(path, unix.W_OK)); err != nil {
			return &fs.PathError{Op: "write to", Path: path, Err: err}
		}
	}
	return nil
}

// needRoom fails unless badger can write size bytes under dir: once to its log and once to a table.
func needRoom(dir string, size int64) error {
	// This comes first, because a file system that is read-only by nature has no free blocks.
	if err := needWritable(dir); err != nil {
		return err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	// A file system with no fixed size reports no blocks at all.
	if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < uint64(spareRoom+2*size) {
		return unix.ENOSPC
	}
	return nil
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// syncNew makes a new file durable, with its name.
func syncNew(f *os.File) error {
	if err := f.Sync(); err != nil || syncKeepsName(f) {
		return err
	}
	return syncDir(filepath.Dir(f.Name()))
}

// names lists a folder in order. A missing folder is empty.
func names(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer f.Close()
	all, err := f.Readdirnames(0)
	slices.Sort(all)
	return all, err
}

// removeEntries durably removes the entries of dir that doomed picks.
func removeEntries(dir string, doomed func(name string) bool) error {
	if err := dropEntries(dir, doomed); err != nil {
		return err
	}
	return unlessMissing(syncDir(dir))
}

// dropEntries is removeEntries for what may come back after a power cut.
func dropEntries(dir string, doomed func(name string) bool) error {
	all, err := names(dir)
	if err != nil {
		return err
	}
	for _, name := range all {
		if doomed(name) {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func everyEntry(string) bool { return true }

// walk visits root and all under it, passing over what another process removes meanwhile.
func walk(root string, visit func(path string, info fs.FileInfo)) error {
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return unlessMissing(err)
	})
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func diskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func readOnly(err error) bool { return errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission) }
