package disk

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// The ways to hold a lock. With NoWait added, a lock that is taken gives ErrLocked.
const (
	Shared    = unix.LOCK_SH
	Exclusive = unix.LOCK_EX
	Unlocked  = unix.LOCK_UN
	NoWait    = unix.LOCK_NB

	ErrLocked = unix.EWOULDBLOCK
)

// lockTimeout is the longest wait for a lock. Only a suspended process holds one for so long.
const lockTimeout = 2 * time.Minute

// onDescriptor makes a system call on f, again if a signal interrupts it.
func onDescriptor(f *os.File, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	err = conn.Control(func(fd uintptr) {
		for result = call(int(fd)); errors.Is(result, unix.EINTR); {
			result = call(int(fd))
		}
	})
	return errors.Join(err, result)
}

// Lock takes, changes or gives up the lock of f.
func Lock(f *os.File, how int) error {
	return onDescriptor(f, func(fd int) error { return unix.Flock(fd, how) })
}

// Release unlocks before closing, because a child between fork and exec shares the descriptor.
func Release(f *os.File) error {
	return errors.Join(Lock(f, unix.LOCK_UN), f.Close())
}

// WaitForLock is [Lock] until ctx ends. If it fails, it releases f.
func WaitForLock(ctx context.Context, f *os.File, how int) (err error) {
	got := make(chan error, 1)
	go func() { got <- Lock(f, how) }()
	select {
	case err = <-got:
		if err != nil {
			_ = Release(f)
		}
		return err
	case <-ctx.Done():
		go func() { <-got; _ = Release(f) }()
		return context.Cause(ctx)
	}
}

// WithLock runs work with a lock on the folder dir. Locking a folder needs no room on the disk.
func WithLock(dir string, how int, work func() error) error {
	f, err := Open(dir)
	if err != nil {
		return err
	}
	err = Lock(f, how|NoWait)
	if errors.Is(err, ErrLocked) && how&NoWait == 0 {
		ctx, cancel := context.WithTimeoutCause(context.Background(), lockTimeout,
			effect.Faultf(effect.KindStorage, "another wfa has been using %s for over %.0f minutes", dir, lockTimeout.Minutes()).
				Hintf("if one is suspended, resume or end it"))
		defer cancel()
		if err = WaitForLock(ctx, f, how); err != nil {
			return err
		}
	}
	defer func() { _ = Release(f) }()
	if err != nil {
		return err
	}
	return work()
}
