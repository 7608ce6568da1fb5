package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/workflow-automator/wfa/guard/effect"
)

func accessKind(access effect.Access) string {
	if access == effect.Read {
		return GrantRead
	}
	return GrantWrite
}

func (j *Judge) ruleFile(r *Ruling, file effect.File) error {
	resolved, err := j.rulePath(r, file)
	if resolved != "" {
		r.RealFiles = append(r.RealFiles, ResolvedFile{file, resolved})
		r.find(j.Scope.File(file.Access, resolved, file.Tree))
	}
	return err
}

// rulePath adds the need for a file, and returns its real path if that is known.
func (j *Judge) rulePath(r *Ruling, file effect.File) (string, error) {
	kind := accessKind(file.Access)
	path, literal := file.Path.Literal()
	switch {
	case !file.Path.Known():
		r.Needs = append(r.Needs, j.foreseenPath(kind, file.Path, j.Dir))
		return "", nil
	case !literal:
		return "", effect.Faultf(effect.KindArgument, "a path cannot hold a secret")
	case path == "":
		return "", effect.Faultf(effect.KindArgument, "the path is empty")
	}
	resolved, err := j.Resolve(path, file.Access)
	if err != nil {
		return "", err
	}
	folder := file.Tree && (strings.HasSuffix(path, "/") || IsDir(resolved))
	r.Needs = append(r.Needs, Need{Grant: j.PathGrant(kind, resolved, file.Tree, folder)})
	if kind == GrantWrite {
		r.Touched = append(r.Touched, resolved)
	}
	return resolved, nil
}

// Resolve follows links, except that removing a link acts on the link.
func (j *Judge) Resolve(path string, access effect.Access) (string, error) {
	if access == effect.Remove {
		return j.Scope.ResolveParent(j.Dir, path)
	}
	return j.Scope.Resolve(j.Dir, path)
}

// PathGrant returns the grant to read or write a resolved path. With wide, it includes
// all below the path. With folder, the path is shown with a final slash.
func (j *Judge) PathGrant(kind, resolved string, wide, folder bool) Grant {
	value := j.Relative(resolved)
	if folder && value != "/" {
		value += "/"
	}
	return Grant{Kind: kind, Value: value, Wide: wide}
}

// foreseenPath grants a computed path as its fixed folder, or that of its path input.
func (j *Judge) foreseenPath(kind string, path effect.Text, dir string) Need {
	open := Need{Grant: Grant{Kind: kind}, Unknown: true}
	fixed := path.Prefix()
	if parts := path.Parts(); parts[0].Kind == effect.Input {
		value, given := j.Paths[parts[0].Text]
		if !given {
			return open
		}
		fixed = value + effect.FromParts(parts[1:]...).Prefix()
		if len(parts) == 1 {
			resolved, err := j.Scope.Resolve(dir, value)
			if err != nil {
				return open
			}
			return Need{Grant: j.folderSeen(kind, resolved, IsDir(resolved)), computed: true, Input: true}
		}
	}
	if fixed == "" {
		return open
	}
	folder, err := j.Scope.Resolve(dir, fixed[:strings.LastIndex(fixed, "/")+1]+".")
	if err != nil || j.TooWide(folder) {
		return open
	}
	return Need{Grant: j.PathGrant(kind, folder, true, true), computed: true, Input: path.Parts()[0].Kind == effect.Input}
}

// folderSeen grants the folder of a path, or the path alone where that folder is too much.
func (j *Judge) folderSeen(kind, resolved string, isFolder bool) Grant {
	if parent := filepath.Dir(resolved); !isFolder && !j.TooWide(parent) {
		return j.PathGrant(kind, parent, true, true)
	}
	return j.PathGrant(kind, resolved, true, isFolder)
}

// TooWide reports whether folder holds the whole home folder.
func (j *Judge) TooWide(folder string) bool {
	return folder == "/" || j.Scope.Home != "" && effect.Within(j.Scope.Home, folder)
}

// Unsealed reports whether the header's unsealed list matches an absolute path.
func (j *Judge) Unsealed(path string) bool {
	return slices.ContainsFunc(j.Header.Unsealed, func(entry string) bool {
		return doublestar.PathMatchUnvalidated(j.Glob(entry), path)
	})
}

// Glob turns a file, folder or pattern of the header into an absolute pattern.
func (j *Judge) Glob(entry string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace
	base, pattern := entry, ""
	if strings.ContainsAny(entry, "*?[{") {
		base, pattern = doublestar.SplitPattern(entry)
	}
	base, _ = j.Scope.Resolve(j.Dir, base)
	if pattern == "" && IsDir(base) {
		pattern = "**"
	}
	return filepath.Join(escape(base), pattern)
}
