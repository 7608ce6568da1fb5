package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// ErrUndecodable says that stored bytes are not in their format.
var ErrUndecodable = errors.New("a stored record is damaged")

// ErrStop ends a visit early, and is no failure.
var ErrStop = errors.New("enough")

// UnlessStop returns err, or nil for [ErrStop].
func UnlessStop(err error) error { return unless(errors.Is(err, ErrStop), err) }

// UnlessMissing returns err, or nil if it says that a file does not exist.
func UnlessMissing(err error) error { return unless(errors.Is(err, fs.ErrNotExist), err) }

// UnlessDamage returns err, or nil if it reports damage.
func UnlessDamage(err error) error { return unless(IsDamage(err), err) }

func unless(harmless bool, err error) error {
	if harmless {
		return nil
	}
	return err
}

// IsFull reports whether err says that the disk is full.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// IsReadOnly reports whether err says that this user cannot write to the store.
func IsReadOnly(err error) bool {
	return errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission)
}

// Fault turns an error of the system or of badger into one for a person.
func Fault(err error) error {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*effect.Fault](err); ok {
		return f
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	switch {
	case errors.Is(err, ErrUndecodable):
		return effect.Faultf(effect.KindStorage, "wfa's data is damaged: a stored record cannot be read").Hintf(damageHint)
	case IsFull(err):
		return effect.Faultf(effect.KindStorage, "the disk is full, so wfa cannot keep its records").
			Hintf("free some space on the disk that holds wfa's data folder, then try again")
	case errors.Is(err, unix.EROFS):
		return effect.Faultf(effect.KindStorage, "wfa's data folder is on a read-only file system, so wfa cannot keep its records").
			Hintf("mount it for writing, or set WFA_HOME to a copy that can be written")
	case errors.Is(err, fs.ErrPermission):
		return effect.Faultf(effect.KindStorage, "cannot use wfa's data folder: %s", line).
			Hintf("run wfa as the folder's owner, who needs permission to read and write all of it (chmod -R u+rwX)")
	}
	return effect.Faultf(effect.KindStorage, "cannot use wfa's data folder: %s", line).Hintf("check it with: wfa doctor")
}

// damageHint is the hint of every fault that reports damage, and of no other.
const damageHint = "nothing was deleted; see how to recover with: wfa doctor"

// Damagef reports that a file or folder of the store is not as wfa left it.
func Damagef(path, format string, args ...any) error {
	return effect.Faultf(effect.KindStorage, "wfa's data is damaged: %s %s", path, fmt.Sprintf(format, args...)).Hintf(damageHint)
}

// IsDamage reports whether err says that the store is damaged.
func IsDamage(err error) bool {
	f, ok := errors.AsType[*effect.Fault](Fault(err))
	return ok && f.Hint == damageHint
}

// Unreadable turns a failure to read path into damage, unless the cause is one such as a lack of permission or memory.
func Unreadable(path string, err error) error {
	errno, fromSystem := errors.AsType[unix.Errno](err)
	switch {
	case err == nil || IsDamage(err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return Damagef(path, "is missing")
	case fromSystem && errno != unix.EIO && errno != unix.EISDIR && errno != unix.ENOTDIR:
		return err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return Damagef(path, "cannot be read: %s", line)
}
