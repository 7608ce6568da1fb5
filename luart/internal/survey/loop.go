package survey

import (
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/unparse"
	"github.com/workflow-automator/wfa/luart/internal/value"
)

// maxUnrolled is the longest constant list whose items are visited one by one.
const maxUnrolled = 64

func (s *surveyor) loop(stmt ast.Stmt) {
	var label string
	var rounds [][]Value
	var round func([]Value)
	bind := func(names []string, stmts []ast.Stmt) func([]Value) {
		return func(values []Value) {
			for i, v := range fit(len(names), values) {
				s.declare(names[i], v)
			}
			s.block(stmts)
		}
	}
	switch stmt := stmt.(type) {
	case *ast.WhileStmt:
		label = "while " + unparse.Exprs(stmt.Condition)
		round = func([]Value) {
			is, known := truth(s.value(stmt.Condition))
			s.dead = s.dead || known && !is
			s.block(stmt.Stmts)
		}
	case *ast.RepeatStmt:
		label = "until " + unparse.Exprs(stmt.Condition)
		round = func([]Value) { s.repeatBody(stmt) }
	case *ast.NumberForStmt:
		label = "for " + stmt.Name + " = " + unparse.Exprs(stmt.Init, stmt.Limit)
		rounds, round = s.countedRounds(stmt), bind([]string{stmt.Name}, stmt.Stmts)
	case *ast.GenericForStmt:
		label = "for " + strings.Join(stmt.Names, ", ") + " in " + unparse.Exprs(stmt.Exprs...)
		rounds, round = s.iteratedRounds(stmt), bind(stmt.Names, stmt.Stmts)
	default:
		return
	}
	s.group(effect.NodeLoop, label, stmt, func() { s.iterate(rounds, round) })
}

// repeatBody visits the body and then the condition, which sees the body's locals.
func (s *surveyor) repeatBody(stmt *ast.RepeatStmt) {
	test := &ast.LocalAssignStmt{Names: []string{"(until)"}, Exprs: []ast.Expr{stmt.Condition}}
	s.block(append(slices.Clip(stmt.Stmts), &ast.LabelStmt{}, test))
}

// iterate visits a loop's body for each round. A round that ends with a rest
// value, or none at all, stands for any number of rounds.
func (s *surveyor) iterate(rounds [][]Value, round func([]Value)) {
	outer := s.position
	general := func(values []Value) {
		s.repeatedly(func() {
			round(values)
			s.position = outer
		})
	}
	if len(rounds) == 0 {
		general([]Value{value.Vague("…").AsRest()})
		return
	}
	nodes := s.collect(func() {
		s.perhaps(func() {
			for i, values := range rounds {
				if value.IsRest(values[len(values)-1]) {
					general(values)
					return
				}
				if s.budget <= 0 {
					general([]Value{anyAmong(slices.Concat(rounds[i:]...))})
					return
				}
				s.special = true
				round(values)
				s.position = outer
			}
		})
	})
	if len(rounds) > 1 {
		nodes = distinct(nodes)
	}
	s.nodes = append(s.nodes, nodes...)
}

// anyAmong returns a rest value that may be any of the values.
func anyAmong(values []Value) Value {
	u := value.Vague("…", values...)
	for _, v := range values {
		u.Maybe = addMaybe(u.Maybe, v)
	}
	return u.AsRest()
}

// countedRounds unrolls for i = 1, #list, and no other counting loop.
func (s *surveyor) countedRounds(stmt *ast.NumberForStmt) (rounds [][]Value) {
	first := s.value(stmt.Init)
	last, _ := s.value(stmt.Limit).AsNumber()
	if stmt.Step != nil {
		s.value(stmt.Step)
		return nil
	}
	if _, isLength := stmt.Limit.(*ast.UnaryLenOpExpr); isLength && first == value.Number(1) && last <= maxUnrolled {
		for i := range int64(last) {
			rounds = append(rounds, []Value{value.Int(i + 1)})
		}
	}
	return rounds
}

func (s *surveyor) iteratedRounds(stmt *ast.GenericForStmt) [][]Value {
	values := s.values(stmt.Exprs)
	iterator := fit(1, values)[0]
	if w, ok := value.Lua(iterator).(*walk); ok {
		return roundsOver(w.over, w.keyed)
	}
	if value.Lua(iterator) == builtin("next") && len(values) > 1 {
		return roundsOver(values[1], true)
	}
	if _, ok := value.Lua(iterator).(*closure); ok {
		s.repeatedly(func() { values = append(values, s.call(stmt, iterator, []Value{value.Vague("…").AsRest()})...) })
	}
	return [][]Value{{anyAmong(values)}}
}

// roundsOver returns the keys and values of ipairs or, if keyed, of pairs.
func roundsOver(t Value, keyed bool) (rounds [][]Value) {
	remainder := []Value{value.Wrap(value.Vague("…")), value.Lua(anyOf("…", t)).(*value.Unknown).AsRest()}
	for key, v := range value.Members(t) {
		if len(rounds) == maxUnrolled {
			return [][]Value{remainder}
		}
		if !value.IsRest(v) && key != value.String(value.AnyKey) && (keyed || key.Kind() == value.KindNumber) {
			rounds = append(rounds, []Value{key, v})
		}
	}
	if !isClosed(t) {
		rounds = append(rounds, remainder)
	}
	return rounds
}
