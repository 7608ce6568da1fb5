package expr

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/luart"
)

// Scope holds what references start from. The nil value is the format's
// undefined: what a missing member gives, and not equal to null.
type Scope struct {
	Inputs, Steps, Item, Index, Result luart.Value
}

// Eval returns the value of e. It cannot fail.
func (e *Expr) Eval(s Scope) luart.Value { return e.root.eval(&s) }

// Holds evaluates e as a condition: false, 0, "", null and a missing value do not hold.
func (e *Expr) Holds(s Scope) bool { return truthy(e.Eval(s)) }

func (n *node) eval(s *Scope) luart.Value {
	holds := func(operand *node) bool { // to these operators, an empty array is false too
		v := operand.eval(s)
		return truthy(v) && (v.Kind() != luart.KindList || v.Len() > 0)
	}
	switch n.op {
	case "":
		return n.literal
	case "$":
		v := [...]luart.Value{s.Inputs, s.Steps, s.Item, s.Index, s.Result}[slices.Index(Roots(), n.root)]
		for _, key := range n.operands {
			if name, ok := key.eval(s).AsString(); ok {
				v = Member(v, name)
			} else {
				v = luart.Value{}
			}
		}
		return v
	case "!":
		return luart.Bool(!holds(n.operands[0]))
	case "||":
		return luart.Bool(slices.ContainsFunc(n.operands, holds))
	case "&&":
		return luart.Bool(!slices.ContainsFunc(n.operands, func(operand *node) bool { return !holds(operand) }))
	}
	return luart.Bool(compare(n.op, n.operands[0].eval(s), n.operands[1].eval(s)))
}

// Member returns a member of an object, or an item or the length of an array.
func Member(v luart.Value, name string) luart.Value {
	if v.Kind() != luart.KindList {
		return v.Member(name)
	}
	if name == "length" {
		return luart.Int(int64(v.Len()))
	}
	if i, err := strconv.Atoi(name); err == nil && i >= 0 {
		return v.Index(i)
	}
	return luart.Value{}
}

// Absent reports whether v is null or missing.
func Absent(v luart.Value) bool { return v.Kind() == luart.KindNil || v.Kind() == luart.KindNull }

func truthy(v luart.Value) bool {
	if f, ok := v.AsNumber(); ok {
		return f != 0 && !math.IsNaN(f)
	}
	return v.Truthy() && !Absent(v) && v != luart.String("")
}

func compare(op string, a, b luart.Value) bool {
	switch op {
	case "==":
		return equal(a, b)
	case "!=":
		return !equal(a, b)
	case "contains":
		return contains(a, b)
	}
	x, _ := number(a)
	y, _ := number(b)
	return x == y && len(op) == 2 || x < y && op[0] == '<' || x > y && op[0] == '>'
}

// equal converts nothing. An array or object equals only itself.
func equal(a, b luart.Value) bool {
	x, isNumber := a.AsNumber()
	y, ok := b.AsNumber()
	return a == b || isNumber && ok && a.Kind() != b.Kind() && x == y
}

func contains(whole, part luart.Value) bool {
	if whole.Kind() == luart.KindList {
		for _, item := range whole.Items() {
			if equal(item, part) {
				return true
			}
		}
		return false
	}
	return strings.Contains(strings.ToLower(word(whole)), strings.ToLower(word(part)))
}

// word is a value as contains sees it. The inside of an array or object does not count.
func word(v luart.Value) string {
	if v.Kind() == luart.KindObject || v.Kind() == luart.KindList {
		return "\x00"
	}
	text, _ := Text(context.Background(), v) // only an array or object can fail
	return text
}

// number reads a value as one for a comparison. What is none counts as 0.
func number(v luart.Value) (float64, bool) {
	switch v.Kind() {
	case luart.KindBool:
		if v.Truthy() {
			return 1, true
		}
		return 0, true
	case luart.KindString:
		f, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(v.String()), "0"), 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, false
		}
		return f, true
	}
	return v.AsNumber()
}

// Order compares two keys of a sort: texts as text, and anything else as numbers, if both read as such.
func Order(a, b luart.Value) int {
	if a.Kind() == luart.KindString && b.Kind() == luart.KindString {
		return strings.Compare(a.String(), b.String())
	}
	x, isNumber := number(a)
	if y, ok := number(b); ok && isNumber {
		return cmp.Compare(x, y)
	}
	return 0
}

// Text is a value as a template writes it: null as nothing, and an array or object as JSON.
func Text(ctx context.Context, v luart.Value) (string, error) {
	switch {
	case Absent(v):
		return "", nil
	case v.Kind() == luart.KindString:
		return v.String(), nil
	}
	text, err := luart.EncodeJSONContext(ctx, v, "")
	return text.String(), err
}
