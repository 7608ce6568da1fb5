package learn

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
	files "github.com/workflow-automator/wfa/modules/fs"
)

// The files and folders of a workspace.
const (
	agentsFile      = "AGENTS.md"
	memoryFile      = "MEMORY.md"
	toolsFile       = "TOOLS.md"
	memoryFolder    = "memory"
	learningsFolder = ".learnings"
	errorsFile      = learningsFolder + "/ERRORS.md"
	reportsFolder   = ".daily-introspection"

	maxFile     = 8 << 20
	maxRewrites = 5
)

var errOvertaken = errors.New("the file changed meanwhile")

func ruleFiles() []string  { return []string{agentsFile, memoryFile, toolsFile} }
func stateFiles() []string { return []string{"SESSION-STATE.md", "HEARTBEAT.md", "working-buffer.md"} }

// workspace is an agent's folder. The zero value is none.
type workspace struct {
	// Dir is its canonical path.
	Dir string
	// Grants are all that a review may touch: the files and folders above, wherever their links lead.
	Grants policy.Grants
}

// openWorkspace returns the workspace at an absolute path.
func openWorkspace(dir string) (workspace, error) {
	resolved, err := filepath.EvalSymlinks(dir + "/.")
	if err != nil {
		return workspace{}, effect.Faultf(effect.KindUsage, "the workspace %s is not a folder", dir).
			Hintf("name the agent's folder with --workspace, or in the config: [learn] workspace = \"…\"")
	}
	w := workspace{Dir: resolved}
	grant := func(kind string, names ...string) {
		for _, name := range names {
			if path, err := w.resolve(name); err == nil { // what uses the file reports the error
				w.Grants = append(w.Grants, policy.Grant{Kind: kind, Value: path, Wide: true})
			}
		}
	}
	grant(policy.GrantRead, append(stateFiles(), memoryFolder, learningsFolder)...)
	grant(policy.GrantWrite, append(ruleFiles(), errorsFile, reportsFolder)...)
	return w, nil
}

// resolve follows the links in the name of something that need not exist. From a Markdown file they must lead to another.
func (w workspace) resolve(name string) (string, error) {
	path := filepath.Join(w.Dir, name)
	resolved, err := filepath.EvalSymlinks(path)
	if _, missing := os.Lstat(path); errors.Is(missing, fs.ErrNotExist) && name != "." {
		folder, err := w.resolve(filepath.Dir(name))
		return filepath.Join(folder, filepath.Base(name)), err
	}
	if err != nil {
		return "", effect.Faultf(effect.KindFile, "cannot reach %s: %v", name, err)
	}
	if filepath.Ext(name) == ".md" && !strings.EqualFold(filepath.Ext(resolved), ".md") {
		return "", effect.Faultf(effect.KindFile, "%s is a link to something other than a Markdown file", name)
	}
	return resolved, nil
}

// exists also turns away a link that the gate would end the run for.
func (w workspace) exists(name string) (bool, error) {
	path, err := w.resolve(name)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(w.Grants, func(g policy.Grant) bool { return effect.Within(path, g.Value) }) {
		return false, effect.Faultf(effect.KindFile, "%s is a link that leads out of its folder", name)
	}
	_, err = os.Stat(path)
	return err == nil, nil
}

// read returns a file's bytes, or "" if there is none. They are no result of
// the effect, which the gate would keep on disk before all secrets are masked.
func (w workspace) read(ctx context.Context, name string) (text string, err error) {
	if there, err := w.exists(name); !there {
		return "", err
	}
	_, err = guard.Do(ctx, files.Reading("fs.read", effect.Plain(name)), func(_ context.Context, h *guard.Handles) (_ struct{}, err error) {
		text, err = contents(h, name)
		return struct{}{}, err
	})
	return text, err
}

func contents(h *guard.Handles, name string) (string, error) {
	file, err := h.Open(name)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return "", effect.Faultf(effect.KindFile, "cannot read %s: %v", name, err)
	} else if len(data) > maxFile {
		return "", effect.Faultf(effect.KindLimit, "%s is larger than %d MiB", name, maxFile>>20)
	}
	return string(data), nil
}

// edit replaces a file all at once with what change makes of it, unless that is the same.
// It starts again if someone else writes to the file meanwhile, as an agent may.
func (w workspace) edit(ctx context.Context, name string, change func(text string) (string, error)) error {
	if _, err := w.exists(name); err != nil {
		return err
	}
	_, err := guard.Do(ctx, files.Writing("fs.write", effect.Plain(name)), func(_ context.Context, h *guard.Handles) (struct{}, error) {
		for range maxRewrites {
			if err := rewrite(h, name, change); !errors.Is(err, errOvertaken) {
				return struct{}{}, err
			}
		}
		return struct{}{}, effect.Faultf(effect.KindFile, "%s keeps changing, so it was left alone", name)
	})
	return err
}

func rewrite(h *guard.Handles, name string, change func(string) (string, error)) error {
	old := ""
	info, err := h.Stat(name)
	if info != nil {
		old, err = contents(h, name)
	}
	if err != nil {
		return err
	}
	text, err := change(old)
	switch {
	case err != nil || text == old:
		return err
	case !isUTF8(old):
		return notUTF8(name)
	case info != nil && info.Sys().(*syscall.Stat_t).Nlink > 1:
		return effect.Faultf(effect.KindFile, "%s has hard links, which replacing it would part; make them symbolic links", name)
	}
	file, err := h.Create(name, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(text); err == nil {
		err = file.Sync()
	}
	if err != nil {
		return err
	}
	if now, err := h.Stat(name); err != nil {
		return err
	} else if (now == nil) != (info == nil) || now != nil && (!os.SameFile(now, info) || now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime())) {
		return errOvertaken
	}
	return file.Commit()
}

func isUTF8(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func notUTF8(name string) error {
	return effect.Faultf(effect.KindData, "%s is not UTF-8 text; save it as that", name)
}

// publish writes a report, and returns its path.
func (w workspace) publish(ctx context.Context, name, text string) (string, error) {
	if w.Dir == "" {
		return "", nil
	}
	return filepath.Join(w.Dir, name), w.edit(ctx, name, func(string) (string, error) { return text, nil })
}
