package guard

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

func (j *judge) ruleFile(r *ruling, file effect.File) error {
	resolved, err := j.rulePath(r, file)
	if resolved != "" {
		r.files = append(r.files, resolvedFile{file, resolved})
		r.find(j.scope.File(file.Access, resolved, file.Tree))
	}
	return err
}

// rulePath adds the need for a file, and returns its real path if that is known.
func (j *judge) rulePath(r *ruling, file effect.File) (string, error) {
	kind := accessKind(file.Access)
	path, literal := file.Path.Literal()
	switch {
	case !file.Path.Known():
		r.needs = append(r.needs, j.foreseenPath(kind, file.Path, j.dir))
		return "", nil
	case !literal:
		return "", effect.Faultf(effect.KindArgument, "a path cannot hold a secret")
	case path == "":
		return "", effect.Faultf(effect.KindArgument, "the path is empty")
	}
	resolved, err := j.resolve(path, file.Access)
	if err != nil {
		return "", err
	}
	folder := file.Tree && (strings.HasSuffix(path, "/") || isDir(resolved))
	r.needs = append(r.needs, need{Grant: j.pathGrant(kind, resolved, file.Tree, folder)})
	if kind == GrantWrite {
		r.touched = append(r.touched, resolved)
	}
	return resolved, nil
}

// resolve follows links, except that removing a link acts on the link.
func (j *judge) resolve(path string, access effect.Access) (string, error) {
	if access == effect.Remove {
		return j.scope.ResolveParent(j.dir, path)
	}
	return j.scope.Resolve(j.dir, path)
}

func (j *judge) pathGrant(kind, resolved string, wide, folder bool) Grant {
	value := j.relative(resolved)
	if folder && value != "/" {
		value += "/"
	}
	return Grant{Kind: kind, Value: value, Wide: wide}
}

// foreseenPath grants a computed path as its fixed folder, or that of its path input.
func (j *judge) foreseenPath(kind string, path effect.Text, dir string) need {
	open := need{Grant: Grant{Kind: kind}, open: true}
	fixed := path.Prefix()
	if parts := path.Parts(); parts[0].Kind == effect.Input {
		value, given := j.paths[parts[0].Text]
		if !given {
			return open
		}
		fixed = value + effect.FromParts(parts[1:]...).Prefix()
		if len(parts) == 1 {
			resolved, err := j.scope.Resolve(dir, value)
			if err != nil {
				return open
			}
			return need{Grant: j.folderSeen(kind, resolved, isDir(resolved)), computed: true, input: true}
		}
	}
	if fixed == "" {
		return open
	}
	folder, err := j.scope.Resolve(dir, fixed[:strings.LastIndex(fixed, "/")+1]+".")
	if err != nil || j.tooWide(folder) {
		return open
	}
	return need{Grant: j.pathGrant(kind, folder, true, true), computed: true, input: path.Parts()[0].Kind == effect.Input}
}

// folderSeen grants the folder of a path, or the path alone where that folder is too much.
func (j *judge) folderSeen(kind, resolved string, isFolder bool) Grant {
	if parent := filepath.Dir(resolved); !isFolder && !j.tooWide(parent) {
		return j.pathGrant(kind, parent, true, true)
	}
	return j.pathGrant(kind, resolved, true, isFolder)
}

// tooWide reports whether folder holds the whole home folder.
func (j *judge) tooWide(folder string) bool {
	return folder == "/" || j.scope.Home != "" && effect.Within(j.scope.Home, folder)
}

func (j *judge) unsealed(path string) bool {
	return slices.ContainsFunc(j.policy.Unsealed, func(entry string) bool {
		return doublestar.PathMatchUnvalidated(j.glob(entry), path)
	})
}

// glob turns a file, folder or pattern of the header into an absolute pattern.
func (j *judge) glob(entry string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace
	base, pattern := entry, ""
	if strings.ContainsAny(entry, "*?[{") {
		base, pattern = doublestar.SplitPattern(entry)
	}
	base, _ = j.scope.Resolve(j.dir, base)
	if pattern == "" && isDir(base) {
		pattern = "**"
	}
	return filepath.Join(escape(base), pattern)
}
