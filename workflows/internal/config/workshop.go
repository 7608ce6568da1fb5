package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

// Workshop is the [workshop] table.
type Workshop struct {
	Mode string `toml:"mode"`
	// UseModel lets review send what it finds in runs to the default model.
	UseModel bool `toml:"use_model"`
	// SkillsDir is the default agent's.
	SkillsDir string `toml:"skills_dir"`
	Agents    map[string]struct {
		SkillsDir string `toml:"skills_dir"`
	} `toml:"agents"`
}

func (w *Workshop) check() error {
	if !slices.Contains([]string{workshop.ModeOff, workshop.ModePropose, workshop.ModeAuto}, w.Mode) {
		return effect.Faultf(effect.KindUsage, `workshop.mode is "off", "propose" or "auto", not %q`, w.Mode)
	}
	for agent := range w.Agents {
		if err := workshop.CheckAgent(agent); err != nil {
			return err
		}
	}
	return nil
}

// Skills returns an agent's skills folder, and refuses one that another agent has too.
func (w *Workshop) Skills(agent string, f Folders, home string) (string, error) {
	of := func(agent string) string {
		dir := w.Agents[agent].SkillsDir
		if agent == workshop.DefaultAgent {
			dir = cmp.Or(dir, w.SkillsDir)
		}
		if dir == "" {
			return filepath.Join(filepath.Dir(f.Data), "workshop", agent, "skills")
		}
		return Path(dir, filepath.Dir(f.Config), home)
	}
	for _, other := range append(slices.Sorted(maps.Keys(w.Agents)), workshop.DefaultAgent) {
		if other != agent && of(other) == of(agent) {
			return "", effect.Faultf(effect.KindUsage, "the agents %s and %s have the same skills_dir", agent, other).
				Hintf("give each a folder of its own in %s", f.Config)
		}
	}
	return of(agent), nil
}
