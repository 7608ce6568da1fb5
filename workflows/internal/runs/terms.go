package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/replay"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
)

// termsFile keeps, with a run, the terms of the approval that it is to earn. A resume may be what earns it.
const termsFile = "terms.json"

// OnTerms has a run record its approval, if it earns one, on the given terms.
func OnTerms(parts *engine.Parts, options runner.Options, terms runner.Terms) runner.Options {
	watched := options
	watched.Approver = terms.Before(options.Approver)
	watched.Observe = func(e guard.Event) {
		if options.Observe != nil {
			options.Observe(e)
		}
		if e.Kind == guard.EventRunStarted && e.Text == replay.ModeSupervised {
			data, _ := json.Marshal(runner.Terms{TTL: terms.TTL, MaxRuns: terms.MaxRuns, MaxTokens: terms.MaxTokens, Drop: terms.Drop})
			file := parts.Store.RunFile(e.Key, termsFile)
			Warn(options, cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(filepath.Dir(file)))))
		}
	}
	return watched
}

// onKeptTerms is the approver for a resume, which holds to the terms that the first run was given.
func onKeptTerms(parts *engine.Parts, h *replay.History, person guard.Approver) (guard.Approver, error) {
	data, err := os.ReadFile(parts.Store.RunFile(h.First.ID, termsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return person, nil
	}
	var terms runner.Terms
	if err = cmp.Or(err, json.Unmarshal(data, &terms)); err != nil {
		return nil, effect.Faultf(effect.KindStorage, "cannot read the terms that run %s was given: %v", h.First.ID, err)
	}
	return terms.Before(person), nil
}
