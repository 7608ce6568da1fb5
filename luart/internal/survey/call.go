package survey

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/unparse"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// callable makes the functions of a survey Lua values.
type callable struct{}

func (callable) String() string       { return "function" }
func (callable) Type() lua.LValueType { return lua.LTFunction }

// closure is a function of the script's.
type closure struct {
	callable
	expr *ast.FunctionExpr
	at   position
	// method is set if self comes before the listed parameters.
	method bool
}

// frame is one call of a closure, or a file.
type frame struct {
	file    string
	start   int
	varargs []Value
	// results is what all the return statements so far have in common.
	results []Value
	returns int
}

func (f *frame) add(results []Value) {
	if f.returns++; f.returns == 1 {
		f.results = results
		return
	}
	open := value.IsOpenEnded(last(f.results)) || value.IsOpenEnded(last(results))
	n := max(len(f.results), len(results))
	joined := fit(n, f.results)
	for i, v := range fit(n, results) {
		joined[i] = join("…", joined[i], v)
	}
	if u, ok := value.Lua(last(joined)).(*value.Unknown); ok && open {
		joined[n-1] = u.AndMore()
	}
	f.results = joined
}

func last(values []Value) Value {
	if len(values) == 0 {
		return Value{}
	}
	return values[len(values)-1]
}

// visits is what is known of a function from its calls so far.
type visits struct {
	active int
	// general is set once it was visited with unknown arguments because it could not be with the real ones.
	general bool
	// costly is set if it took much work and showed nothing for the plan.
	costly bool
}

const (
	maxCallDepth = 48
	costlyWork   = 2000
)

func (s *surveyor) closure(e *ast.FunctionExpr, name string, method bool) Value {
	fn := &closure{expr: e, at: s.position, method: method}
	if s.functions[e] == nil {
		s.functions[e] = new(visits)
		s.postpone(fn, e, name)
	}
	return value.Wrap(fn)
}

func (s *surveyor) postpone(fn *closure, key ast.PositionHolder, name string) {
	if name == "" {
		name = "the function at " + effect.Place{File: fn.at.frame.file, Line: fn.expr.Line()}.String()
	}
	at := fn.at
	at.special = false
	s.postponed = append(s.postponed, postponed{key, name + " is called", at, func() {
		s.inline(fn, []Value{value.Vague("…").AsRest()})
	}})
}

func (s *surveyor) callExpr(e *ast.FuncCallExpr) []Value {
	s.budget--
	var fn Value
	var args []Value
	if e.Func != nil {
		fn = s.value(e.Func)
	} else {
		args = []Value{s.value(e.Receiver)}
		fn = s.index(e, args[0], value.String(e.Method), 0)
	}
	return s.call(e, fn, append(args, s.values(e.Args)...))
}

// call visits a call that the source makes at a spot, itself or through a function such as pcall.
func (s *surveyor) call(at ast.PositionHolder, fn Value, args []Value) []Value {
	if s.depth >= maxCallDepth {
		if fn, ok := value.Lua(fn).(*closure); ok && !s.functions[fn.expr].general {
			s.functions[fn.expr].general = true
			s.postpone(fn, &ast.FunctionExpr{ExprBase: fn.expr.ExprBase}, "")
		}
		if _, isDeclared := value.Lua(fn).(*declared); !isDeclared || s.depth > 2*maxCallDepth {
			return unknownResults(at, args...)
		}
	}
	s.depth++
	defer func() { s.depth-- }()
	switch f := value.Lua(fn).(type) {
	case *closure:
		return s.callClosure(at, f, args)
	case *declared:
		return s.callDeclared(at, f, args)
	case builtin:
		return s.callBuiltin(at, f, args)
	case *lua.LTable:
		if meta := sketchOf(fn).meta; meta.Get("__call").Kind() == value.KindFunction {
			return s.call(at, meta.Get("__call"), append([]Value{fn}, args...))
		}
	case *value.Unknown:
		return s.callUnknown(at, f, args)
	}
	s.callBack(at, args)
	return unknownResults(at, args...)
}

func (s *surveyor) callUnknown(at ast.PositionHolder, fn *value.Unknown, args []Value) []Value {
	results := append([]Value{value.Wrap(fn)}, args...)
	called, dead := false, s.dead
	for _, candidate := range fn.Maybe {
		if candidate.Kind() == value.KindFunction {
			// The arguments need fit only the function that the run picks.
			called, s.dead = true, dead || len(fn.Maybe) > 1
			s.perhaps(func() { results = append(results, s.call(at, candidate, args)...) })
		}
	}
	if s.dead = dead; !called {
		s.callBack(at, args)
		return unknownResults(at, results...)
	}
	u := value.Lua(anyAmong(results[1+len(args):])).(*value.Unknown)
	u.Label, u.Rest = labelOf(at), false
	return []Value{u.AndMore()}
}

// callBack visits the functions among the arguments of one that may call them, with any of the others.
func (s *surveyor) callBack(at ast.PositionHolder, args []Value) (results []Value) {
	for _, arg := range args {
		for _, fn := range addMaybe(nil, arg) {
			if fn.Kind() != value.KindFunction {
				continue
			}
			var contents []Value
			for _, other := range args {
				contents = append(contents, anyOf("…", other))
			}
			given := value.Lua(anyAmong(contents)).(*value.Unknown)
			given.Maybe = slices.DeleteFunc(slices.Clone(given.Maybe), func(v Value) bool { return v.Kind() == value.KindFunction })
			s.repeatedly(func() { results = append(results, s.call(at, fn, []Value{value.Wrap(given)})...) })
		}
	}
	return results
}

func labelOf(at ast.PositionHolder) string {
	if e, ok := at.(ast.Expr); ok {
		return unparse.Exprs(e)
	}
	return "…"
}

// unknownResults are those of a call that the survey cannot follow.
func unknownResults(at ast.PositionHolder, from ...Value) []Value {
	return []Value{value.Vague(labelOf(at), from...).AndMore()}
}

// callClosure visits the body with the arguments of this call. In a recursion,
// or where that costs too much, one visit with unknown arguments serves for all.
func (s *surveyor) callClosure(at ast.PositionHolder, fn *closure, args []Value) []Value {
	v := s.functions[fn.expr]
	if !s.visited[fn.expr] || v.active == 0 && !v.costly && s.budget > 0 {
		budget, emitted := s.budget, s.emitted
		results := s.inline(fn, args)
		v.costly = s.emitted == emitted && budget-s.budget > costlyWork
		v.general = v.general && (v.costly || s.budget <= 0)
		return relabelResults(results, at)
	}
	for _, arg := range args {
		if sketchOf(arg) != nil && sketchOf(arg).library == "" {
			s.mayGrow(arg, args...)
		}
	}
	var results []Value
	if !v.general {
		v.general = true
		s.perhaps(func() { results = s.inline(fn, []Value{anyAmong(args)}) })
	} else if v.active == 0 {
		s.callBack(at, slices.DeleteFunc(slices.Clone(args), func(arg Value) bool {
			other, ok := value.Lua(arg).(*closure)
			return arg.Kind() == value.KindUnknown || ok && s.visited[other.expr]
		}))
	}
	return unknownResults(at, append(results, args...)...)
}

func relabelResults(results []Value, at ast.PositionHolder) []Value {
	if len(results) == 0 || results[0].Kind() != value.KindUnknown {
		return results
	}
	first := *value.Lua(results[0]).(*value.Unknown)
	first.Label = labelOf(at)
	return append([]Value{value.Wrap(&first)}, results[1:]...)
}

func (s *surveyor) inline(fn *closure, args []Value) []Value {
	names := fn.expr.ParList.Names
	if fn.method {
		names = append([]string{"self"}, names...)
	}
	at := position{scope: fn.at.scope, frame: &frame{file: fn.at.frame.file}, dead: s.dead}
	at.special = s.special || fn.at.special || slices.ContainsFunc(args, func(v Value) bool { return v.Kind() != value.KindUnknown }) ||
		len(args) < len(names) && !value.IsOpenEnded(last(args))
	if len(args) > len(names) {
		at.frame.varargs = args[len(names):]
	} else if value.IsRest(last(args)) {
		at.frame.varargs = args[len(args)-1:]
	}
	for i, v := range fit(len(names), args) {
		at.scope = &variable{name: names[i], value: v, born: s.tick(), outer: at.scope, assigned: true}
	}
	v := s.functions[fn.expr]
	s.visited[fn.expr] = true
	v.active++
	results := s.body(at, fn.expr.Stmts)
	v.active--
	return results
}

// body visits the statements of a function or a file, and returns its results.
func (s *surveyor) body(at position, stmts []ast.Stmt) []Value {
	outer := s.position
	s.position, at.frame.start = at, s.tick()
	if f := s.block(stmts); f < leaves {
		at.frame.add(nil)
	} else if at.frame.returns == 0 {
		at.frame.add([]Value{value.Vague("…").AndMore()})
	}
	s.position = outer
	return at.frame.results
}
