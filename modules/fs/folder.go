package fs

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
)

// folder is a tree whose walk counts as progress, and stops when the call ends.
type folder struct {
	fs.FS
	path    string
	handles *guard.Handles
	ctx     context.Context
}

func openFolder(ctx context.Context, h *guard.Handles, path string) (folder, error) {
	tree, err := h.Folder(path)
	return folder{tree, path, h, ctx}, err
}

func (f folder) progress() error {
	f.handles.Progress(0, 0)
	return context.Cause(f.ctx)
}

func (f folder) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := f.progress(); err != nil {
		return nil, err
	}
	return fs.ReadDir(f.FS, name)
}

func (f folder) Stat(name string) (fs.FileInfo, error) {
	if f.ctx.Err() != nil {
		return nil, context.Cause(f.ctx)
	}
	return fs.Stat(f.FS, name)
}

func (f folder) fault(verb string, err error) error {
	return cmp.Or[error](context.Cause(f.ctx), effect.Faultf(effect.KindFile, "cannot %s %s: %v", verb, f.path, err))
}
