package guard

import "sync"

// heldGrants are the grants that a run has. Parallel tasks read them while a person may add more.
type heldGrants struct {
	mu  sync.Mutex
	set *grantSet
}

// lacking returns the needs of a ruling that no grant of the run covers.
func (g *Gate) lacking(r *ruling) []need {
	g.held.mu.Lock()
	defer g.held.mu.Unlock()
	return g.judge.lacking(r, g.held.set)
}

// cover returns the grant of the run that covers a need, and notes that it was used.
func (g *Gate) cover(n need) (Grant, bool) {
	g.held.mu.Lock()
	defer g.held.mu.Unlock()
	return g.held.set.use(g.held.set.cover(n))
}

func (g *Gate) writable(path string) bool {
	g.held.mu.Lock()
	defer g.held.mu.Unlock()
	return g.held.set.writable(path)
}

// addGrants gives the run more grants, and returns all that it has.
func (g *Gate) addGrants(grants ...Grant) Grants {
	g.held.mu.Lock()
	defer g.held.mu.Unlock()
	g.held.set.add(grants...)
	return g.held.set.all
}

// holds reports whether the run has exactly this grant, and whether it has needed it.
func (g *Gate) holds(grant Grant) (held, used bool) {
	g.held.mu.Lock()
	defer g.held.mu.Unlock()
	_, held = g.held.set.exact[grant.identity()]
	return held, g.held.set.used[grant.identity()]
}
