// Package environ reads an environment, and makes those of child programs from it.
// Of wfa it imports effect and rules.
package environ

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

const (
	// RunMark is the variable that marks the programs that a run starts.
	RunMark = "WFA_RUN"
	// SecretPrefix starts the names of the variables that hold secrets.
	SecretPrefix = "WFA_SECRET_"
)

// Vars is an environment, as from os.Environ.
type Vars []string

// Get returns the value of a variable, or "".
func (v Vars) Get(name string) string {
	for _, entry := range slices.Backward(v) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// Where returns a copy with the variables whose names keep picks.
func (v Vars) Where(keep func(name string) bool) (kept Vars) {
	for _, entry := range v {
		if name, _, _ := strings.Cut(entry, "="); keep(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// With returns a copy in which a variable is set.
func (v Vars) With(name, value string) Vars {
	return append(v.Where(func(other string) bool { return other != name }), name+"="+value)
}

// ForChild returns what a workflow's programs get: the basics, and what the patterns in pass name.
// Secrets reach them only as handles.
func (v Vars) ForChild(pass ...string) Vars {
	patterns := append([]string{
		"HOME", "USER", "PATH", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	}, pass...)
	return v.Where(func(name string) bool {
		return !strings.HasPrefix(name, SecretPrefix) && slices.ContainsFunc(patterns, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
	})
}

// TempDir is the folder for temporary files.
func (v Vars) TempDir() string { return cmp.Or(v.Get("TMPDIR"), "/tmp") }

// ExpandHome reads a leading ~/ in a path of the config.
func (v Vars) ExpandHome(file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return filepath.Join(v.Get("HOME"), rest)
	}
	return file
}

// Locate returns the path of the first of the programs that is found from a folder, as a command's would be, or "".
func (v Vars) Locate(dir string, programs ...string) string {
	scope := rules.Scope{Workflow: dir, Env: v}
	for _, program := range programs {
		reading, err := scope.Command(&effect.Command{Stages: [][]effect.Text{{effect.Plain(v.ExpandHome(program))}}})
		if err == nil && reading.Paths[0] != "" {
			return reading.Paths[0]
		}
	}
	return ""
}
