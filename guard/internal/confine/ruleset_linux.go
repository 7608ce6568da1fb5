package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	mayRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// onFiles are the rights that apply to what is not a folder.
	onFiles = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// mayWrite is everything but making devices, which would open the whole disk.
	mayWrite = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

// handledRights returns every right over files that a version of Landlock knows.
func handledRights(abi int) uint64 {
	var newest uint64
	switch {
	case abi >= abiUnixSockets:
		newest = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	case abi >= abiDeviceIoctl:
		newest = unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	case abi >= abiTruncate:
		newest = unix.LANDLOCK_ACCESS_FS_TRUNCATE
	case abi >= abiRefer:
		newest = unix.LANDLOCK_ACCESS_FS_REFER
	default:
		newest = unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	}
	return newest<<1 - 1
}

// ruleset is a Landlock ruleset, and what its paths meant when it was made.
type ruleset struct {
	fd      int
	handled uint64
	watched []sighting
	// pinned keeps files of /proc open, which otherwise come back as new files that no rule names.
	pinned []int
	err    error
}

// sighting is what lay at a path. The zero identity stands for nothing.
type sighting struct {
	path string
	// entries is set for a folder whose entries were allowed one by one.
	entries bool
	was     identity
}

type identity struct {
	device, inode uint64
	modified      unix.Timespec
}

func (s sighting) look() identity {
	var st unix.Stat_t
	if unix.Lstat(s.path, &st) != nil {
		return identity{}
	}
	id := identity{device: st.Dev, inode: st.Ino}
	if s.entries {
		id.modified = st.Mtim
	}
	return id
}

func checkPaths(p Policy) error {
	for _, path := range slices.Concat(p.Reads, p.Writes, p.Programs, p.Deny) {
		if !filepath.IsAbs(path) {
			return effect.Faultf(effect.KindUsage, "cannot confine child programs: %q is not an absolute path", path)
		}
	}
	return nil
}

// newRuleset returns the rules of a policy, or none if there is no Landlock.
func newRuleset(abi int, p Policy, installed []string) (*ruleset, error) {
	if abi == 0 {
		return &ruleset{fd: -1}, nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights(abi)}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("landlock: %w", errno)
	}
	r := &ruleset{fd: int(fd), handled: attr.Handled_access_fs}

	denied := slices.Concat(resolved(p.Deny), cleaned(p.Deny))
	hidden := slices.Concat(denied, credentialFiles())
	for _, path := range slices.Concat(resolved(systemPaths()), installed) {
		r.allowExcept(path, mayRead, hidden)
	}
	for _, path := range devices() {
		r.allow(path, onFiles)
	}
	for rights, paths := range map[uint64][]string{mayRead: slices.Concat(p.Reads, p.Programs), mayWrite: p.Writes} {
		for _, path := range cleaned(paths) {
			r.watch(path, false)
			if path == "/" { // /proc shows wfa's memory, and is allowed only by name
				r.allowExcept(path, rights, append(denied, "/proc"))
			} else {
				r.allowExcept(path, rights, denied)
			}
		}
	}
	if r.err != nil {
		r.close()
		return nil, r.err
	}
	return r, nil
}

// allowExcept allows path and all below it but the excepted paths. The folders
// above those can only be listed.
func (r *ruleset) allowExcept(path string, rights uint64, except []string) {
	if below(path, except) {
		return
	}
	if !slices.ContainsFunc(except, func(e string) bool { return effect.Within(e, path) }) {
		r.allow(path, rights)
		return
	}
	r.watch(path, true)
	r.allow(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)
	entries, _ := os.ReadDir(path) // what wfa cannot list stays out of reach
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			r.allowExcept(filepath.Join(path, entry.Name()), rights, except)
		}
	}
}

// allow adds one rule. It follows no link, as a child may have planted it, and
// passes over what is missing or closed to the user.
func (r *ruleset) allow(path string, rights uint64) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		err = r.addRule(fd, rights)
		if effect.Within(path, "/proc") {
			r.pinned = append(r.pinned, fd)
		} else {
			_ = unix.Close(fd)
		}
	}
	if err != nil && !slices.Contains([]error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EACCES, unix.EBADFD}, err) {
		r.err = fmt.Errorf("%s: %w", path, err)
	}
}

func (r *ruleset) addRule(fd int, rights uint64) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= onFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	if rule.Allowed_access == 0 {
		return nil
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (r *ruleset) watch(path string, entries bool) {
	s := sighting{path: path, entries: entries}
	s.was = s.look()
	r.watched = append(r.watched, s)
}

// stale reports whether a path has appeared, gone or been replaced.
func (r *ruleset) stale() bool {
	return slices.ContainsFunc(r.watched, func(s sighting) bool { return s.look() != s.was })
}

func (r *ruleset) close() {
	for _, fd := range append(r.pinned, r.fd) {
		_ = unix.Close(fd)
	}
}

// within reports whether path is root or lies below it. Both are clean.

func below(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return effect.Within(path, root) })
}

func cleaned(paths []string) []string {
	clean := make([]string, len(paths))
	for i, path := range paths {
		clean[i] = filepath.Clean(path)
	}
	return clean
}

// resolved follows the links in each path, and drops those that lead nowhere.
func resolved(paths []string) []string {
	var found []string
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, target)
		}
	}
	return found
}
