package luart

import (
	"context"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/lua51"
)

func (vm *VM) compile(source Source) (lua.LValue, *effect.Fault) {
	vm.sources[source.Name] = source
	_, proto, fault := source.compile()
	if fault != nil {
		return nil, fault
	}
	return vm.state.Load(proto), nil
}

// requiringKey holds, in a context, the modules whose files are running. Tasks
// that require the same module at once are thus no cycle.
type requiringKey struct{}

func (vm *VM) require(l *lua.LState) int {
	name := l.CheckString(1)
	if vm.loaded[name].lv != nil {
		return push(l, vm.loaded[name])
	}
	chain, _ := l.Context().Value(requiringKey{}).([]string)
	if slices.Contains(chain, name) {
		throw(blame(requireCycle(chain, name), "require", lua51.Where(l)))
	}
	source, err := loadSource(vm.config.Load, name)
	if err != nil {
		throw(blame(err, "require", lua51.Where(l)))
	}
	vm.required[name] = source
	chunk, fault := vm.compile(source)
	if fault != nil {
		throw(fault)
	}
	ctx := context.WithValue(l.Context(), requiringKey{}, append(slices.Clip(chain), name))
	results, thrown := vm.call(ctx, chunk, String(name))
	if thrown != nil {
		panic(thrown)
	}
	if vm.loaded[name].lv == nil {
		vm.loaded[name] = moduleValue(results)
	}
	return push(l, vm.loaded[name])
}

// moduleValue is what require gives for a file with these results.
func moduleValue(results []Value) Value {
	if len(results) == 0 || results[0].lv == nil {
		return Bool(true)
	}
	return results[0]
}

func loadSource(load func(string) (Source, error), module string) (Source, error) {
	if load == nil {
		return Source{}, effect.Faultf(effect.KindScript, "there is no module %q", module)
	}
	return load(module)
}

func requireCycle(chain []string, name string) *effect.Fault {
	cycle := chain[slices.Index(chain, name):]
	return effect.Faultf(effect.KindScript, "modules require each other: %s → %s", strings.Join(cycle, " → "), name).
		Hintf("move what they share into a file of its own")
}
