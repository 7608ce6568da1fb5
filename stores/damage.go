package stores

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// damageHint is the hint of every fault that reports damage, and of no other.
const damageHint = "nothing was deleted; see how to recover with: wfa doctor"

// damagef reports that a file or folder of the store is not as wfa left it.
func damagef(path, format string, args ...any) error {
	return effect.Faultf(effect.KindStorage, "wfa's data is damaged: %s %s", path, fmt.Sprintf(format, args...)).Hintf(damageHint)
}

// IsDamage reports whether err says that the store is damaged, which [Store.Repair] can mend.
func IsDamage(err error) bool {
	f, ok := errors.AsType[*effect.Fault](fault(err))
	return ok && f.Hint == damageHint
}

// unreadable sorts a failure to read path. A lack of permission or of memory is no damage.
func unreadable(path string, err error) error {
	errno, fromSystem := errors.AsType[unix.Errno](err)
	switch {
	case err == nil || IsDamage(err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return damagef(path, "is missing")
	case fromSystem && errno != unix.EIO && errno != unix.EISDIR && errno != unix.ENOTDIR:
		return err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return damagef(path, "cannot be read: %s", line)
}

func unlessDamage(err error) error {
	if IsDamage(err) {
		return nil
	}
	return err
}
