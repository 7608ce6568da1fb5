package effect

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// StorageFault words an error of the file system as a failure to keep records. A fault, or nil, stays as it is.
func StorageFault(err error) error {
	if _, ok := errors.AsType[*Fault](err); ok || err == nil {
		return err
	}
	return Faultf(KindStorage, "cannot keep the run's records: %v", WithoutPath(err)).
		Advise(Remedy{Do: DoShowData})
}

// WithoutPath drops the operation and path from an error of the file system.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// Ended says why ctx is done.
func Ended(ctx context.Context) *Fault {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, context.DeadlineExceeded):
		return Faultf(KindTimeout, "the caller's deadline passed")
	case errors.Is(cause, context.Canceled):
		return Faultf(KindCancelled, "the run was cancelled")
	default:
		return AsFault(cause, KindCancelled)
	}
}
