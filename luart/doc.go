// Package luart is the Lua sandbox, and the only importer of gopher-lua.
//
// A [Value] is a Lua value and the one model of JSON data; it needs no VM. A Go
// function is offered to scripts by one call of [Declare], from which come its
// binding, its argument errors, its place in the plan and its reference. A [VM]
// runs scripts, and [Survey] reads them without running anything.
//
// All Lua code of one VM runs under one lock. A declared function holds it, and
// lets go with [Release] while it waits.
//
// A run ends with its context, which the memory limit also ends. Long work looks
// at the context, calls [Reserve] before a large allocation, and gives what
// cannot be interrupted to [Detach]. A call that does none of this is left behind.
//
// This package holds the VM and the binding of Go functions. The rest is below internal: value is
// the model of values, jsonvalue their JSON, survey the static analysis, limit the memory limit, and
// lua51 the language itself.
//
// Of the rest of wfa it imports only guard/effect, and it reaches no file, program or network.
package luart
