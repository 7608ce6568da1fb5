package fs

import (
	"context"
	"io/fs"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
)

// copier copies files, links and trees.
type copier struct{ handles *guard.Handles }

func (c copier) all(ctx context.Context, from, to string) error {
	info, err := c.handles.Stat(from)
	switch {
	case err != nil:
		return err
	case info == nil:
		return c.file(ctx, from, to) // which words the error
	case !info.IsDir():
		return c.one(ctx, from, to, info.Mode())
	}
	folder, err := openFolder(ctx, c.handles, from)
	if err != nil {
		return err
	}
	// Listing first keeps a copy into the folder itself from going on for ever.
	var names []string
	var modes []fs.FileMode
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			names, modes = append(names, name), append(modes, info.Mode())
		}
		return err
	})
	if err != nil {
		return folder.fault("copy", err)
	}
	for i, name := range names {
		if err := folder.progress(); err != nil {
			return err
		}
		if err := c.one(ctx, from+"/"+name, to+"/"+name, modes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c copier) one(ctx context.Context, from, to string, mode fs.FileMode) error {
	switch mode.Type() {
	case fs.ModeDir:
		return c.handles.Mkdir(to, mode.Perm()|0o700)
	case fs.ModeSymlink:
		return c.handles.CopyLink(from, to)
	case 0:
		return c.file(ctx, from, to)
	}
	return effect.Faultf(effect.KindFile, "cannot copy %s, which is no file, folder or link", from)
}

func (c copier) file(ctx context.Context, from, to string) error {
	source, err := c.handles.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return effect.AsFault(err, effect.KindFile)
	}
	target, err := c.handles.Create(to, info.Mode().Perm())
	if err != nil {
		return err
	}
	if err := transfer(ctx, c.handles, target, source, info.Size()); err != nil {
		return err
	}
	return target.Commit()
}
