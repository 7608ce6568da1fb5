// Package luafile holds what a run and a survey must do alike: how a file is compiled, what require
// gives, and how a fault is tied to a line.
//
// Of wfa it imports lua51, value and guard/effect.
package luafile

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
	"github.com/workflow-automator/wfa/luart/internal/lua51"
)

// Source is a Lua file. Its name is the one that places and errors show.
type Source struct {
	Name string
	Text []byte
}

// MaxQuote is the most characters of a source line that a fault quotes.
const MaxQuote = 200

// Lines splits a source into its lines.
func Lines(s Source) []string {
	return strings.Split(bom.Decode(string(s.Text)), "\n")
}

// Quote returns a line, counting from 1, or "" if there is none.
func Quote(lines []string, number int) string {
	if number < 1 || number > len(lines) {
		return ""
	}
	return effect.Shorten(strings.TrimSpace(lines[number-1]), MaxQuote)
}

// Locate ties a fault to a line of s.
func Locate(s Source, fault *effect.Fault, line int) *effect.Fault {
	fault.Place, fault.Source = effect.Place{File: s.Name, Line: line}, Quote(Lines(s), line)
	return fault
}

// Compile returns the tree and the code of a source.
func Compile(s Source) ([]ast.Stmt, *lua.FunctionProto, *effect.Fault) {
	chunk, proto, err := lua51.Parse(s.Name, s.Text)
	if err != nil {
		fault := effect.AsFault(err, effect.KindSyntax)
		return nil, nil, Locate(s, fault, fault.Line)
	}
	return chunk, proto, nil
}

// CallTo returns the call that stmt makes to the function of that name, or nil.
func CallTo(name string, stmt ast.Stmt) *ast.FuncCallExpr {
	if stmt, ok := stmt.(*ast.FuncCallStmt); ok {
		call := stmt.Expr.(*ast.FuncCallExpr)
		if ident, ok := call.Func.(*ast.IdentExpr); ok && ident.Value == name {
			return call
		}
	}
	return nil
}
