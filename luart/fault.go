package luart

import (
	"context"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/limit"
	"github.com/workflow-automator/wfa/luart/internal/lua51"
	"github.com/workflow-automator/wfa/luart/internal/luafile"
	"github.com/workflow-automator/wfa/luart/internal/shape"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// faultOf describes what ended a call under ctx.
func (vm *VM) faultOf(ctx context.Context, thrown *lua51.Error) *effect.Fault {
	var fault *effect.Fault
	if r, ok := thrown.Value.(*value.Raised); ctx.Err() != nil {
		fault = limit.Stopped(context.Cause(ctx))
		// The function that was cut short may have added what it was waiting for.
		if ok && r.Fault.Kind == fault.Kind && strings.HasPrefix(r.Fault.Message, fault.Message) {
			fault = effect.AsFault(r.Fault, fault.Kind)
		}
	} else if ok {
		fault = effect.AsFault(r.Fault, effect.KindScript)
	} else {
		fault = vm.scriptFault(ctx, thrown)
	}
	if fault.File == "" {
		fault.Place = thrown.Place
	}
	if fault.Source == "" {
		fault.Source = luafile.Quote(luafile.Lines(vm.sources[fault.File]), fault.Line)
	}
	return fault
}

// scriptFault describes a value that Lua code raised. A script cannot choose
// the kind, which decides the exit code.
func (vm *VM) scriptFault(ctx context.Context, thrown *lua51.Error) *effect.Fault {
	fault := &effect.Fault{Kind: effect.KindScript}
	if thrown.Limit {
		fault.Kind = effect.KindLimit
	}
	v := value.Wrap(thrown.Value)
	if value.Table(v) == nil {
		fault.Place, fault.Message = vm.splitPlace(v.String())
		return fault
	}
	fault.Hint, _ = v.Get("hint").AsString()
	if mt := shape.Metatable(value.Table(v)); mt != nil {
		// With no __tostring this fails, as it does with a broken one.
		if results, _ := vm.call(ctx, mt.RawGetString("__tostring"), v); len(results) > 0 {
			fault.Message = results[0].String()
			return fault
		}
	}
	var ok bool
	if fault.Message, ok = v.Get("message").AsString(); !ok {
		fault.Message = effect.Shorten(strings.Join(strings.Fields(Inspect(v)), " "), luafile.MaxQuote)
	}
	return fault
}

// splitPlace takes the "file:line: " off the start of a message.
func (vm *VM) splitPlace(message string) (effect.Place, string) {
	for name := range vm.sources {
		if rest, ok := strings.CutPrefix(message, name+":"); ok {
			number, text, _ := strings.Cut(rest, ": ")
			if line, err := strconv.Atoi(number); err == nil {
				return effect.Place{File: name, Line: line}, text
			}
		}
	}
	return effect.Place{}, message
}
