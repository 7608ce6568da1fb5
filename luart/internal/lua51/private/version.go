package private

import (
	"reflect"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/guard/effect/pinned"
)

// library is the gopher-lua that this package and package shape are right for. Before you change it,
// compare their copies of its types, and the two linked names, with the new source.
var library = pinned.Library{
	Module: "github.com/yuin/gopher-lua", Version: "v1.1.2", Layout: "b2e0af5e0b1651c0",
	Types: []reflect.Type{reflect.TypeFor[lua.LState](), reflect.TypeFor[lua.LTable](), reflect.TypeFor[lua.FunctionProto]()},
}

// Check fails if the program was built with another gopher-lua. Nothing else here is then safe to call.
var Check = sync.OnceValue(library.Check)
