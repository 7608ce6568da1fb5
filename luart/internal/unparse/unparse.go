// Package unparse writes Lua expressions as short labels for a plan. The syntax
// tree has no columns, so the text cannot be cut from the source.
//
// Of wfa it imports only guard/effect.
package unparse

import (
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	maxLength = 60 // characters in a label
	maxDepth  = 24 // keeps the work for one label bounded
)

// Exprs writes expressions with commas between them, cut to a short line.
func Exprs(exprs ...ast.Expr) string {
	var w writer
	w.list(exprs)
	return effect.Shorten(string(w.out), maxLength)
}

// Not writes the opposite of a condition.
func Not(condition ast.Expr) string {
	if not, ok := condition.(*ast.UnaryNotOpExpr); ok {
		return Exprs(not.Expr)
	}
	return Exprs(&ast.UnaryNotOpExpr{Expr: condition})
}

type writer struct {
	out   []byte
	depth int
}

func (w *writer) full() bool { return len(w.out) > 4*maxLength }

func (w *writer) put(pieces ...string) {
	for _, piece := range pieces {
		w.out = append(w.out, piece...)
	}
}

func (w *writer) list(exprs []ast.Expr) {
	for i, e := range exprs {
		if w.full() {
			return
		}
		if i > 0 {
			w.put(", ")
		}
		w.expr(e, 0)
	}
}

// How tightly the operators bind.
const (
	bindsOr = iota + 1
	bindsAnd
	bindsComparison
	bindsConcat
	bindsSum
	bindsProduct
	bindsUnary
	bindsPower
	bindsPrefix
)

// expr writes e, in parentheses if it binds less tightly than its place needs.
func (w *writer) expr(e ast.Expr, needs int) {
	if w.full() || w.depth == maxDepth {
		w.put("…")
		return
	}
	w.depth++
	left, operator, right, binds := split(e)
	if binds < needs {
		w.put("(")
	}
	switch {
	case operator == "":
		w.operand(e)
	case left == nil:
		w.put(operator)
		w.expr(right, binds)
	case binds == bindsConcat || binds == bindsPower:
		w.expr(left, binds+1)
		w.put(" ", operator, " ")
		w.expr(right, binds)
	default:
		w.expr(left, binds)
		w.put(" ", operator, " ")
		w.expr(right, binds+1)
	}
	if binds < needs {
		w.put(")")
	}
	w.depth--
}

func split(e ast.Expr) (left ast.Expr, operator string, right ast.Expr, binds int) {
	switch e := e.(type) {
	case *ast.LogicalOpExpr:
		if e.Operator == "or" {
			return e.Lhs, e.Operator, e.Rhs, bindsOr
		}
		return e.Lhs, e.Operator, e.Rhs, bindsAnd
	case *ast.RelationalOpExpr:
		return e.Lhs, e.Operator, e.Rhs, bindsComparison
	case *ast.StringConcatOpExpr:
		return e.Lhs, "..", e.Rhs, bindsConcat
	case *ast.ArithmeticOpExpr:
		switch e.Operator {
		case "+", "-":
			return e.Lhs, e.Operator, e.Rhs, bindsSum
		case "^":
			return e.Lhs, e.Operator, e.Rhs, bindsPower
		}
		return e.Lhs, e.Operator, e.Rhs, bindsProduct
	case *ast.UnaryMinusOpExpr:
		return nil, "-", e.Expr, bindsUnary
	case *ast.UnaryNotOpExpr:
		return nil, "not ", e.Expr, bindsUnary
	case *ast.UnaryLenOpExpr:
		return nil, "#", e.Expr, bindsUnary
	case *ast.IdentExpr, *ast.AttrGetExpr, *ast.FuncCallExpr, *ast.NumberExpr:
		return nil, "", nil, bindsPrefix
	}
	return nil, "", nil, bindsPower
}

func (w *writer) operand(e ast.Expr) {
	switch e := e.(type) {
	case *ast.NilExpr:
		w.put("nil")
	case *ast.TrueExpr:
		w.put("true")
	case *ast.FalseExpr:
		w.put("false")
	case *ast.NumberExpr:
		w.put(e.Value)
	case *ast.StringExpr:
		w.put(strconv.Quote(e.Value[:min(len(e.Value), 4*maxLength)]))
	case *ast.IdentExpr:
		w.put(e.Value)
	case *ast.Comma3Expr:
		w.put("...")
	case *ast.FunctionExpr:
		w.put("function")
	case *ast.TableExpr:
		w.table(e)
	case *ast.AttrGetExpr:
		w.expr(e.Object, bindsPrefix)
		if key, ok := e.Key.(*ast.StringExpr); ok && IsName(key.Value) {
			w.put(".", key.Value)
			return
		}
		w.put("[")
		w.expr(e.Key, 0)
		w.put("]")
	case *ast.FuncCallExpr:
		if e.Func != nil {
			w.expr(e.Func, bindsPrefix)
		} else {
			w.expr(e.Receiver, bindsPrefix)
			w.put(":", e.Method)
		}
		w.put("(")
		w.list(e.Args)
		w.put(")")
	}
}

// table writes the items that a constructor starts with.
func (w *writer) table(e *ast.TableExpr) {
	w.put("{")
	for i, f := range e.Fields {
		if i > 0 {
			w.put(", ")
		}
		if f.Key != nil || w.full() {
			w.put("…")
			break
		}
		w.expr(f.Value, 0)
	}
	w.put("}")
}

// IsName reports whether s is spelt as a Lua identifier is.
func IsName(s string) bool {
	const digits = "0123456789"
	return s != "" && !strings.Contains(digits, s[:1]) &&
		strings.Trim(s, "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ"+digits) == ""
}
