package luafile

import (
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// ModuleValue is what require gives for a file with these results.
func ModuleValue(results []value.Value) value.Value {
	if len(results) == 0 || results[0].IsNil() {
		return value.Bool(true)
	}
	return results[0]
}

// Load finds the file of a module. With no load function there is none.
func Load(load func(string) (Source, error), module string) (Source, error) {
	if load == nil {
		return Source{}, effect.Faultf(effect.KindScript, "there is no module %q", module)
	}
	return load(module)
}

// Cycle is the fault of a module that is required while the files in chain, its own among them, are running.
func Cycle(chain []string, name string) *effect.Fault {
	cycle := chain[slices.Index(chain, name):]
	return effect.Faultf(effect.KindScript, "modules require each other: %s → %s", strings.Join(cycle, " → "), name).
		Hintf("move what they share into a file of its own")
}
