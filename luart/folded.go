package luart

import (
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/luart/internal/shape"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// Folded is a result whose keys are in lower case, and which scripts may index in any case.
type Folded map[string]string

// MarshalLua implements [Marshaler].
func (f Folded) MarshalLua() Value {
	object := NewObject(len(f))
	for _, key := range slices.Sorted(maps.Keys(f)) {
		object.Set(key, String(f[key]))
	}
	meta := NewObject(1)
	meta.Set("__index", value.Wrap(&lua.LFunction{IsG: true, GFunction: func(l *lua.LState) int {
		return push(l, value.Wrap(l.Get(1)).Get(strings.ToLower(lua.LVAsString(l.Get(2)))))
	}}))
	shape.SetMetatable(value.Table(object), value.Table(meta))
	return object
}
