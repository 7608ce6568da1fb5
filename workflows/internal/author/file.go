package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/modules/llm"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/check"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/manual"
	"github.com/workflow-automator/wfa/workflows/internal/runs"
	"github.com/workflow-automator/wfa/workflows/internal/scan"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// Options are documented as workflows.AuthorOptions.
type Options struct {
	Model   string
	Observe func(versions int, problems []effect.Problem)
}

// Fix is a change that a model proposes.
type Fix struct {
	File string `json:"file"`
	// Diff is a unified diff, and empty if the model would change nothing.
	Diff string `json:"diff"`
	// Added is what the changed workflow would newly ask for.
	Added policy.Grants `json:"added,omitempty"`
	// Edited is set if the workflow has changed since the run.
	Edited bool `json:"edited,omitempty"`
}

// NewFile has the model write a workflow in restricted mode, saves it, and returns its plan.
// The file must be new; if it is "", the workflow's name gives one. Nothing is run or approved.
func NewFile(ctx context.Context, parts *engine.Parts, wish, file string, o Options) (*plans.Plan, error) {
	if strings.TrimSpace(wish) == "" {
		return nil, effect.Faultf(effect.KindUsage, "say what the workflow is to do").Hintf("for example: wfa author 'tell me when the disk is 90%% full'")
	}
	draft := cmp.Or(file, "workflow.lua")
	dir, err := filepath.EvalSymlinks(filepath.Dir(parts.Absolute(draft)))
	if err != nil {
		return nil, effect.Faultf(effect.KindUsage, "there is no folder %s", filepath.Dir(draft))
	}
	if _, err := os.Lstat(parts.Absolute(draft)); err == nil && file != "" {
		return nil, effect.Faultf(effect.KindUsage, "%s exists already", file).Hintf("name a new file, or none")
	}
	if err := parts.ModelReady(o.Model); err != nil {
		return nil, err
	}
	w := newWriter(ctx, parts, workflow.FromFile(draft, filepath.Join(dir, filepath.Base(draft))), "", "", o)
	w.Restricted = true
	source, plan, err := w.Write(ctx, wishPrompt(wish, slices.Sorted(maps.Keys(parts.Config.Channels)), slices.Sorted(maps.Keys(parts.Config.MCP))))
	if err != nil {
		return nil, err
	}
	stem := fileName(plan.Workflow)
	if file == "" {
		file = stem + ".lua"
	} else {
		stem = strings.TrimSuffix(file, ".lua")
	}
	for n := 2; ; n++ {
		if err = engine.Create(parts.Absolute(file), source); !errors.Is(err, fs.ErrExist) {
			break
		}
		file = fmt.Sprintf("%s-%d.lua", stem, n)
	}
	if err != nil {
		return nil, effect.Faultf(effect.KindFile, "cannot save the workflow: %v", err)
	}
	return parts.PlanNamed(file, nil)
}

// ProposeFix has the model read a failed run's log and its workflow's main file, and returns
// the change that it proposes. advice may be "". Nothing is written, run or approved.
func ProposeFix(ctx context.Context, parts *engine.Parts, id, advice string, o Options) (*Fix, error) {
	run, _, err := runs.Log(parts, id)
	if err != nil {
		return nil, err
	}
	if run.Status == stores.StatusSuccess || run.Status == stores.StatusRunning {
		return nil, effect.Faultf(effect.KindUsage, "run %s has not failed", run.ID).Hintf("find one that has with: wfa runs %s", run.Workflow)
	}
	src := parts.SourceOf(run.Path)
	main, err := src.Read(src.Main)
	if err != nil || filepath.Ext(src.Main) != ".lua" {
		return nil, effect.Faultf(effect.KindUsage, "run %s has no Lua file to mend at %s", run.ID, run.Path)
	}
	if err := parts.ModelReady(o.Model); err != nil {
		return nil, err
	}
	fix, text := &Fix{File: src.File}, main.Text
	w := newWriter(ctx, parts, src, run.Workflow, run.Path, o)
	w.Original = string(text)
	// A file too broken to have a plan may well have been restricted.
	w.Restricted = strings.Contains(string(text), "restricted_mode")
	var before policy.Grants
	if plan, _ := w.Check(string(text)); plan != nil {
		w.Restricted, before, fix.Edited = plan.Restricted, plan.Grants, run.Seal != "" && run.Seal != plan.Seal
	}
	output, _ := run.LastOutput(lastOutput)
	source, plan, err := w.Write(ctx, w.Failure(run, output, advice))
	if err != nil {
		return nil, err
	}
	if strings.Contains(string(text), "\r\n") {
		source = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(source)
	}
	if strings.TrimSpace(source) != strings.TrimSpace(string(text)) {
		_, fix.Diff, _ = strings.Cut(string(diff.Diff(fix.File, text, fix.File, []byte(source))), "\n")
		fix.Added = slices.DeleteFunc(plan.Grants, func(g policy.Grant) bool {
			return slices.ContainsFunc(before, func(old policy.Grant) bool { return old.String() == g.String() })
		})
	}
	return fix, nil
}

// newWriter checks each version as if it were at src. The audit has the questions under the given name and path.
func newWriter(ctx context.Context, parts *engine.Parts, src workflow.Source, name, path string, o Options) writer {
	return writer{
		Guide: manual.Guide(parts.Lua.Modules), Model: o.Model, Observe: o.Observe, Mask: scan.New(ctx, parts.Guard).Mask,
		Ask: func(ctx context.Context, q llm.Question) (string, error) { return parts.AskModel(ctx, name, path, q) },
		Check: func(source string) (*plans.Plan, []effect.Problem) {
			program, err := parts.Lua.Load(src.WithText(source))
			if err != nil {
				return nil, []effect.Problem{{Fault: effect.AsFault(err, effect.KindSyntax)}}
			}
			problems, _ := check.Program(parts, src, program)
			plan, err := workflow.NewPlan(parts.Guard, src, program, nil, parts.Dir)
			if err != nil {
				return nil, problems
			}
			if err = parts.AttachSchedule(plan); err == nil {
				err = plan.ScheduleApproval.Vet(nil)
			}
			if err != nil {
				problems = append(problems, effect.Problem{Fault: effect.AsFault(err, effect.KindSyntax), Warning: plan.ScheduleApproval != nil})
			}
			return plan.Plan, problems
		},
	}
}
