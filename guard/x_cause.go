package guard

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/workflow-automator/wfa/guard/effect"
)

// storageFault words an error of the file system as a failure to keep records. A fault, or nil, stays as it is.
func storageFault(err error) error {
	if _, ok := errors.AsType[*effect.Fault](err); ok || err == nil {
		return err
	}
	return effect.Faultf(effect.KindStorage, "cannot keep the run's records: %v", plainError(err)).
		Hintf("see what takes the room with: wfa data show")
}

// plainError drops the operation and path from an error of the file system.
func plainError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// ended says why ctx is done.
func ended(ctx context.Context) *effect.Fault {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, context.DeadlineExceeded):
		return effect.Faultf(effect.KindTimeout, "the caller's deadline passed")
	case errors.Is(cause, context.Canceled):
		return effect.Faultf(effect.KindCancelled, "the run was cancelled")
	default:
		return effect.AsFault(cause, effect.KindCancelled)
	}
}
