package json

import (
	"context"
	"errors"
	"reflect"

	"github.com/itchyny/gojq"

	"github.com/workflow-automator/wfa/luart"
)

// quickWork is a number of bytes that any built-in gets through sooner than anyone could cancel.
const quickWork = 64 << 10

// meter holds one run of a jq program to the limits of its context. The library
// looks at the context between instructions, but one instruction that calls a
// built-in can take gigabytes or years.
type meter struct {
	ctx context.Context
	// limit is the memory limit, at which measuring a value gives up.
	limit int
}

type builtin = func(input any, args []any) any

// install puts the meter before each costly built-in that code calls. The library has
// no hook for that, so this changes its private instructions, whose layout a test holds.
func (m *meter) install(code *gojq.Code) {
	for _, instruction := range reflect.ValueOf(code).Elem().FieldByName("codes").Seq2() {
		operand := (*any)(instruction.Elem().FieldByName("v").Addr().UnsafePointer())
		if call, ok := (*operand).([3]any); ok { // the function, how many arguments it has, and its name
			if estimate := estimator(call[2].(string)); estimate != nil {
				*operand = [3]any{m.guard(call[0].(builtin), estimate), call[1], call[2]}
			}
		}
	}
}

func (m *meter) guard(call builtin, estimate func(*meter, any, []any) cost) builtin {
	return func(input any, args []any) any {
		c := estimate(m, input, args)
		if c.work < quickWork && c.bytes < quickWork && !c.tooDeep {
			return call(input, args)
		}
		err := m.afford(c)
		if err != nil {
			return err
		}
		result, err := luart.Detach(m.ctx, func() any { return call(input, args) })
		if err != nil {
			return err
		}
		return result
	}
}

// afford ends the run unless the memory allows c. More work than the limit comes only
// from a value that holds the same part many times over, and counts as that much memory.
func (m *meter) afford(c cost) error {
	if c.tooDeep {
		return errors.New("a value is nested too deeply")
	}
	if c.work > m.limit && !c.slow {
		c.bytes = c.work
	}
	return luart.Reserve(m.ctx, c.bytes)
}
