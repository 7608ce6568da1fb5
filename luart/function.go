package luart

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/lua51"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// Function is a function that a script handed over.
type Function struct {
	fn Value
	vm *VM // nil if it came through Unpack
}

// Valid reports whether a function was given.
func (f Function) Valid() bool { return !f.fn.IsNil() }

// failure pairs an error that a script raised with the fault that Go code saw.
type failure struct {
	fault  *effect.Fault
	thrown *lua51.Error
}

// Call calls f. During a run the caller must hold the VM's lock, as a declared
// function does. The error is an *effect.Fault; when the declared function
// returns it, the script gets back the very value that it raised.
func (f Function) Call(ctx context.Context, args ...Value) ([]Value, error) {
	c, vm := callOf(ctx), f.vm
	if vm == nil && c != nil {
		vm = c.vm
	}
	if vm == nil || !f.Valid() {
		return nil, effect.Faultf(effect.KindUsage, "there is no function to call here")
	}
	if vm.abandoned() || vm.idle() { // its run has ended
		return vm.supervise(ctx, func(c *call) ([]Value, error) { return f.call(c, vm, c, args) })
	}
	return f.call(ctx, vm, c, args)
}

// idle reports whether nobody holds the VM's lock.
func (vm *VM) idle() bool {
	free := vm.lock.TryLock()
	if free {
		vm.lock.Unlock()
	}
	return free
}

func (f Function) call(ctx context.Context, vm *VM, c *call, args []Value) ([]Value, error) {
	results, thrown := vm.call(ctx, value.Lua(f.fn), args...)
	if thrown == nil {
		return results, nil
	}
	fault := vm.faultOf(ctx, thrown)
	if _, ours := thrown.Value.(*value.Raised); c != nil && !ours && ctx.Err() == nil {
		c.failures = append(c.failures, failure{fault, thrown})
	}
	return nil, fault
}

// original returns what the script raised, if fault is, or is a copy of, one that [Function.Call] returned.
func (c *call) original(fault *effect.Fault) *lua51.Error {
	var found *lua51.Error
	for _, f := range c.failures {
		if f.fault == fault {
			return f.thrown
		}
		if f.fault.Kind == fault.Kind && f.fault.Message == fault.Message && f.fault.Place == fault.Place {
			found = f.thrown
		}
	}
	return found
}
