package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"github.com/workflow-automator/wfa/guard/effect"
)

func (s *surveyor) node(kind effect.NodeKind, label string, at ast.PositionHolder) effect.Node {
	if s.sites[at] == 0 {
		s.sites[at] = len(s.sites) + 1
	}
	return effect.Node{Kind: kind, Label: label, Place: s.place(at), Site: s.sites[at]}
}

// collect returns the nodes that visit finds.
func (s *surveyor) collect(visit func()) []effect.Node {
	outer := s.nodes
	s.nodes = nil
	visit()
	inner := s.nodes
	s.nodes = outer
	return inner
}

// group puts the nodes that visit finds under a new one, if there are any.
func (s *surveyor) group(kind effect.NodeKind, label string, at ast.PositionHolder, visit func()) {
	if children := s.collect(visit); len(children) > 0 {
		n := s.node(kind, label, at)
		n.Children = children
		s.nodes = append(s.nodes, n)
	}
}

// covers reports whether nodes have every step and effect site that others have.
func covers(nodes, others []effect.Node) bool {
	missed := map[int]bool{}
	eachAction(others, func(n *effect.Node) { missed[n.Site] = true })
	eachAction(nodes, func(n *effect.Node) { delete(missed, n.Site) })
	return len(missed) == 0
}

func eachAction(nodes []effect.Node, visit func(*effect.Node)) {
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == effect.NodeStep || n.Kind == effect.NodeEffect {
			visit(n)
		}
		eachAction(n.Children, visit)
		eachAction(n.Else, visit)
	}
}

// distinct drops the nodes that repeat an earlier one.
func distinct(nodes []effect.Node) []effect.Node {
	seen := make(map[string]bool, len(nodes))
	return slices.DeleteFunc(nodes, func(n effect.Node) bool {
		var key strings.Builder
		fingerprint(n, &key)
		repeated := seen[key.String()]
		seen[key.String()] = true
		return repeated
	})
}

func fingerprint(n effect.Node, out *strings.Builder) {
	fmt.Fprintf(out, "%s %d %q %d %d;", n.Kind, n.Site, n.Label, len(n.Children), len(n.Else))
	if n.Effect != nil {
		e := *n.Effect
		e.Command, e.Request = nil, nil // they would print as addresses
		for _, part := range []any{e, n.Effect.Command, n.Effect.Request, slices.Sorted(slices.Values(n.Effect.Secrets()))} {
			fmt.Fprintf(out, "%q;", part)
		}
	}
	for _, child := range slices.Concat(n.Children, n.Else) {
		fingerprint(child, out)
	}
}
