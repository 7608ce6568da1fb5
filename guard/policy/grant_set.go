package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// GrantSet answers which grant covers a need, at once for the many that are exact.
type GrantSet struct {
	dir   string
	kinds kinds
	// All has the grants in the order in which they were added.
	All Grants
	// Exact has the same grants by their [Grant.Identity].
	Exact    map[string]Grant
	patterns Grants
	// Used, in a run, holds the identities of the grants that it has needed.
	Used map[string]bool
	// trees has the wide grants to read or write, by kind and absolute path.
	trees map[[2]string]Grant
}

// NewSet returns a set of grants whose relative paths start at the workflow's folder.
func (j *Judge) NewSet(grants Grants) *GrantSet {
	s := &GrantSet{dir: j.Dir, kinds: j.Kinds, Exact: make(map[string]Grant, len(grants)), trees: map[[2]string]Grant{}}
	s.Add(grants...)
	return s
}

// Add puts grants in the set. It skips those that are already there.
func (s *GrantSet) Add(grants ...Grant) {
	for _, g := range grants {
		id := g.Identity()
		if _, known := s.Exact[id]; known {
			continue
		}
		s.Exact[id] = g
		s.All = append(s.All, g)
		if g.Wide && (g.Kind == GrantRead || g.Kind == GrantWrite) {
			s.trees[[2]string{g.Kind, s.Absolute(g.Value)}] = g
		} else if g.Wide || g.Kind == GrantSite || g.Action != "" || s.kinds[g.Kind].Covers != nil || strings.HasSuffix(g.In, "/") || slices.ContainsFunc(g.Words, Word.inexact) {
			s.patterns = append(s.patterns, g)
		}
	}
}

// Cover returns the grant that covers n. Any grant is preferred to [AnySite].
func (s *GrantSet) Cover(n Need) (Grant, bool) {
	if g, ok := s.tree(n); ok {
		return g, true
	}
	for _, g := range s.patterns {
		if !g.anySite() && s.covers(g, n) {
			return g, true
		}
	}
	if g, ok := s.Exact[n.Identity()]; ok && !g.anySite() {
		return g, true
	}
	if n.Kind == GrantRead {
		n.Kind = GrantWrite
		return s.Cover(n)
	}
	if n.Kind == GrantSite && n.Reads {
		return s.AnySite()
	}
	return Grant{}, false
}

// tree returns the nearest granted folder that holds the path of n.
func (s *GrantSet) tree(n Need) (Grant, bool) {
	if n.ShellOnly || len(s.trees) == 0 || n.Kind != GrantRead && n.Kind != GrantWrite {
		return Grant{}, false
	}
	for path := s.Absolute(n.Value); ; path = filepath.Dir(path) {
		if g, ok := s.trees[[2]string{n.Kind, path}]; ok || path == filepath.Dir(path) {
			return g, ok
		}
	}
}

// AnySite returns the grant to read any public site, if the set has it.
func (s *GrantSet) AnySite() (Grant, bool) {
	g, ok := s.Exact[Grant{Kind: GrantSite, Value: AnySite}.Identity()]
	return g, ok
}

func (s *GrantSet) covers(g Grant, n Need) bool {
	switch {
	case n.Kind == GrantHost:
		return g.Kind == GrantSite && sites.Covers(sites.Host(g.Value), n.Value, g.Wide)
	case g.Kind != n.Kind:
		return false
	}
	switch n.Kind {
	case GrantCommand:
		return commandCovers(g, n) && (g.Wide || g.In == n.In || strings.HasSuffix(g.In, "/") && effect.Within(s.Absolute(n.In), s.Absolute(g.In)))
	case GrantSite:
		return sites.Port(g.Value) == sites.Port(n.Value) && sites.Covers(sites.Host(g.Value), sites.Host(n.Value), g.Wide)
	case GrantSecret:
		host, port := sites.Host(g.To), sites.Port(g.To)
		// A name with no dot may be a program, and "gh" must not stand for every site under .gh.
		subdomains := strings.Contains(host, ".") || host == "localhost"
		return g.Value == n.Value && (g.To == n.To ||
			n.toSite && (port == "" || port == sites.Port(n.To)) && sites.Covers(host, sites.Host(n.To), subdomains))
	}
	return s.kinds.covers(g, n.Grant)
}

// Absolute returns the absolute form of a grant's path.
func (s *GrantSet) Absolute(path string) string { return Absolute(s.dir, path) }

// Writable reports whether path lies in a folder that is granted for writing.
func (s *GrantSet) Writable(path string) bool {
	_, ok := s.Cover(Need{Grant: Grant{Kind: GrantWrite, Value: path, Wide: true}})
	return ok
}

// Lacking returns the needs of r that grants do not cover. A command granted
// with any arguments needs nothing more for its hosts, targets and scripts,
// and a literal private address is not left to [AnySite].
func (j *Judge) Lacking(r *Ruling, grants *GrantSet) []Need {
	var lacks []Need
	wide := make([]bool, len(r.Needs)+1)
	for i, n := range r.Needs {
		if n.Met || wide[n.of] {
			continue
		}
		g, ok := Grant{}, false
		if !n.Unknown || n.Kind == GrantCommand {
			g, ok = grants.Use(grants.Cover(n))
		}
		if ok && g.anySite() && j.Secrets == nil && sites.PrivateName(sites.Host(n.Value)) {
			ok = false
		}
		wide[i+1] = ok && g.Kind == GrantCommand && g.Wide && !j.Header.Restricted
		if !ok {
			n.index = i + 1
			lacks = append(lacks, n)
		}
	}
	return lacks
}

// Use notes that a grant of a run has covered a need. It returns its arguments, so it can wrap [GrantSet.Cover].
func (s *GrantSet) Use(g Grant, covers bool) (Grant, bool) {
	if covers && s.Used != nil {
		s.Used[g.Identity()] = true
	}
	return g, covers
}
