package learn

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
)

func TestAnEditKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	store, err := stores.Open(filepath.Join(t.TempDir(), "data"))
	if err != nil {
		t.Fatal(err)
	}
	w, err := openWorkspace(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path, others := filepath.Join(w.Dir, memoryFile), []string{"made\n", "made\nadded\n"}
	g := runner.New(store, runner.Settings{Now: time.Now, Environ: []string{"HOME=" + t.TempDir()}})
	job := runner.Builtin{Name: "edit", Path: "wfa:edit", Dir: w.Dir, Grants: w.Grants}
	g.RunBuiltin(t.Context(), job, runner.Options{}, func(ctx context.Context, _ *runner.Run) (json.RawMessage, error) {
		err = w.edit(ctx, memoryFile, func(text string) (_ string, err error) {
			if len(others) > 0 {
				err, others = os.WriteFile(path, []byte(others[0]), 0o600), others[1:]
			}
			return text + "rule\n", err
		})
		return nil, err
	})
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(w.Dir); err != nil || string(text) != "made\nadded\nrule\n" || len(entries) != 1 {
		t.Errorf("%v: %q among %v", err, text, entries)
	}
}
