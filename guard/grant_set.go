package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// grantSet answers which grant covers a need, at once for the many that are exact.
type grantSet struct {
	dir   string
	kinds kinds
	all   Grants
	exact map[string]Grant
	loose Grants
	// used, in a run, holds the identities of the grants that it has needed.
	used map[string]bool
	// trees has the wide grants to read or write, by kind and absolute path.
	trees map[[2]string]Grant
}

func (j *judge) newSet(grants Grants) *grantSet {
	s := &grantSet{dir: j.dir, kinds: j.kinds, exact: make(map[string]Grant, len(grants)), trees: map[[2]string]Grant{}}
	s.add(grants...)
	return s
}

func (s *grantSet) add(grants ...Grant) {
	for _, g := range grants {
		id := g.identity()
		if _, known := s.exact[id]; known {
			continue
		}
		s.exact[id] = g
		s.all = append(s.all, g)
		if g.Wide && (g.Kind == GrantRead || g.Kind == GrantWrite) {
			s.trees[[2]string{g.Kind, s.absolute(g.Value)}] = g
		} else if g.Wide || g.Kind == GrantSite || g.Action != "" || s.kinds[g.Kind].Covers != nil || strings.HasSuffix(g.In, "/") || slices.ContainsFunc(g.Words, Word.inexact) {
			s.loose = append(s.loose, g)
		}
	}
}

// cover returns the grant that covers n. Any grant is preferred to anySite.
func (s *grantSet) cover(n need) (Grant, bool) {
	if g, ok := s.tree(n); ok {
		return g, true
	}
	for _, g := range s.loose {
		if (g.Kind != GrantSite || g.Value != anySite) && s.covers(g, n) {
			return g, true
		}
	}
	if g, ok := s.exact[n.identity()]; ok && n.Value != anySite {
		return g, true
	}
	if n.Kind == GrantRead {
		n.Kind = GrantWrite
		return s.cover(n)
	}
	if n.Kind == GrantSite && n.reads {
		return s.anySite()
	}
	return Grant{}, false
}

// tree returns the nearest granted folder that holds the path of n.
func (s *grantSet) tree(n need) (Grant, bool) {
	if n.blind || len(s.trees) == 0 || n.Kind != GrantRead && n.Kind != GrantWrite {
		return Grant{}, false
	}
	for path := s.absolute(n.Value); ; path = filepath.Dir(path) {
		if g, ok := s.trees[[2]string{n.Kind, path}]; ok || path == filepath.Dir(path) {
			return g, ok
		}
	}
}

func (s *grantSet) anySite() (Grant, bool) {
	g, ok := s.exact[Grant{Kind: GrantSite, Value: anySite}.identity()]
	return g, ok
}

func (s *grantSet) covers(g Grant, n need) bool {
	switch {
	case n.Kind == GrantHost:
		return g.Kind == GrantSite && sites.Covers(sites.Host(g.Value), n.Value, g.Wide)
	case g.Kind != n.Kind:
		return false
	}
	switch n.Kind {
	case GrantCommand:
		return commandCovers(g, n) && (g.Wide || g.In == n.In || strings.HasSuffix(g.In, "/") && effect.Within(s.absolute(n.In), s.absolute(g.In)))
	case GrantSite:
		return sites.Port(g.Value) == sites.Port(n.Value) && sites.Covers(sites.Host(g.Value), sites.Host(n.Value), g.Wide)
	case GrantSecret:
		port := sites.Port(g.To)
		return g.Value == n.Value && (g.To == n.To ||
			n.toSite && (port == "" || port == sites.Port(n.To)) && sites.Covers(sites.Host(g.To), sites.Host(n.To), true))
	}
	return s.kinds.covers(g, n.Grant)
}

func (s *grantSet) absolute(path string) string { return absolute(s.dir, path) }

// writable reports whether path lies in a folder that is granted for writing.
func (s *grantSet) writable(path string) bool {
	_, ok := s.cover(need{Grant: Grant{Kind: GrantWrite, Value: path, Wide: true}})
	return ok
}

// lacking returns the needs of r that grants do not cover. A command granted
// with any arguments needs nothing more for its hosts, targets and scripts,
// and a literal private address is not left to anySite.
func (j *judge) lacking(r *ruling, grants *grantSet) []need {
	var lacks []need
	wide := make([]bool, len(r.needs)+1)
	for i, n := range r.needs {
		if n.met || wide[n.of] {
			continue
		}
		g, ok := Grant{}, false
		if !n.open || n.Kind == GrantCommand {
			g, ok = grants.use(grants.cover(n))
		}
		if ok && g.Value == anySite && j.keeper == nil && sites.PrivateName(sites.Host(n.Value)) {
			ok = false
		}
		wide[i+1] = ok && g.Kind == GrantCommand && g.Wide && !j.policy.Restricted
		if !ok {
			n.index = i + 1
			lacks = append(lacks, n)
		}
	}
	return lacks
}

// use notes that a grant of a run has covered a need.
func (s *grantSet) use(g Grant, covers bool) (Grant, bool) {
	if covers && s.used != nil {
		s.used[g.identity()] = true
	}
	return g, covers
}
