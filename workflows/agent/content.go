package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/check"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/skill"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// Validation is what [Service.Validate] finds.
type Validation struct {
	Problems []effect.Problem
	// Name and Steps are set if no problem is an error. Steps has the type of each
	// step of a WorkflowSkill file, or the kind of each item of a Lua script's plan.
	Name  string
	Steps []string
}

// Valid reports whether the problems are only warnings.
func (v Validation) Valid() bool {
	return !slices.ContainsFunc(v.Problems, func(p effect.Problem) bool { return !p.Warning })
}

// Validate is wfa check for the text of a Lua script or a WorkflowSkill file.
func (sv *Service) Validate(content string) (v Validation, err error) {
	err = sv.stage(content, func(src workflow.Source) error {
		if v.Problems, _ = check.File(sv.parts, src); !v.Valid() {
			return nil
		}
		program, err := sv.parts.Load(src)
		if err != nil {
			return err
		}
		v.Name = cmp.Or(program.Outline().Header.Name, src.Name())
		if s, ok := program.(*skill.Skill); ok {
			v.Steps = s.Types()
			return nil
		}
		for _, node := range program.Outline().Nodes {
			v.Steps = append(v.Steps, string(node.Kind))
		}
		return nil
	})
	slices.SortStableFunc(v.Problems, func(a, b effect.Problem) int { return a.Line - b.Line })
	return v, err
}

// Save keeps the text of a workflow in a folder that is named for its seal, and returns
// its path. The same text gets the same path, and so finds its approval and state again.
// It never overwrites an edit that a person made there.
func (sv *Service) Save(content string) (path string, err error) {
	err = sv.stage(content, func(src workflow.Source) error {
		plan, err := sv.parts.Plan(src, nil)
		if err != nil {
			return err
		}
		name := filepath.Join(plan.Seal[:stores.InlineSeal], src.File)
		saved := filepath.Join(filepath.Dir(src.Dir), name)
		if there, err := os.ReadFile(saved); err == nil && string(there) != content {
			return effect.Faultf(effect.KindUsage, "this content was saved before, and that file has been edited since").
				Hintf("use the edited version, by its path: %s\nor have a person remove that file", saved)
		}
		path, err = sv.keepInline(name, content)
		return err
	})
	return path, err
}

func cannotSave(err error) error {
	if err == nil {
		return nil
	}
	return effect.Faultf(effect.KindStorage, "cannot save the workflow: %v", err)
}

// stage gives content a file, alone in its folder, for as long as use takes.
func (sv *Service) stage(content string, use func(workflow.Source) error) error {
	folder, err := sv.parts.Store.InlineFolder()
	if err != nil {
		return cannotSave(err)
	}
	if folder, err = os.MkdirTemp(folder, stores.InlineDraft); err != nil {
		return cannotSave(err)
	}
	defer os.RemoveAll(folder)
	name := engine.InlineName + sv.extension(folder, content)
	src := workflow.FromFile(name, filepath.Join(folder, name))
	if err := os.WriteFile(src.ID, []byte(content), 0o600); err != nil {
		return cannotSave(err)
	}
	return use(src)
}

// extension tells the language of content. A Lua script may quote YAML or Markdown, and neither of those is valid Lua.
func (sv *Service) extension(folder, content string) string {
	if other := skill.Extension(content); other != "" {
		if _, err := sv.parts.Lua.Load(sv.parts.SourceOf(filepath.Join(folder, engine.InlineName)).WithText(content)); err != nil {
			return other
		}
	}
	return ".lua"
}

// keepInline makes sure that a file below the inline folder holds content.
func (sv *Service) keepInline(name, content string) (string, error) {
	folder, err := sv.parts.Store.InlineFolder()
	if err != nil {
		return "", cannotSave(err)
	}
	path := filepath.Join(folder, name)
	if there, err := os.ReadFile(path); err == nil && string(there) == content {
		return path, nil
	}
	return path, cannotSave(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), renameio.WriteFile(path, []byte(content), 0o600)))
}
