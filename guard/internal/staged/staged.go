// Package staged holds the changes to a workflow's state that a run has not committed yet,
// and lets a failed step take back its own. It imports nothing of wfa.
package staged

import (
	"encoding/json"
	"slices"
	"strings"
)

// entryBytes bounds what the store adds to a key and its value.
const entryBytes = 16

// Changes are the uncommitted changes of one run. The zero value is empty. It is not safe for concurrent use.
type Changes struct {
	// values has nil for a key that is to go.
	values map[string]json.RawMessage
	bytes  int
	writes []write
	// written counts all writes, including those that have left the list.
	written int
}

// Write is one change of one key.
type Write struct {
	// Scope says which step and task made it.
	Scope, Key string
	// Committed is what the store has under the key, and Value what is to replace it. Nil is nothing.
	Committed, Value json.RawMessage
	// Derived is set if the task had read the key, so that Value may be built on what other tasks set.
	Derived bool
}

type write struct {
	Write
	number int
	// was is the value before, and wasStaged whether that came from another write.
	was       json.RawMessage
	wasStaged bool
}

// Values returns the changes by key. The caller must not change the map.
func (c *Changes) Values() map[string]json.RawMessage { return c.values }

// Mark returns a number that [Changes.TakeBack] can start from.
func (c *Changes) Mark() int { return c.written }

// Set stages a write, unless all changes together would then take more than limit bytes, with keyPrefix added to each key.
func (c *Changes) Set(w Write, keyPrefix, limit int) (fits bool) {
	next := write{Write: w, number: c.written}
	if next.was, next.wasStaged = c.values[w.Key]; !next.wasStaged {
		next.was = w.Committed
	}
	if c.put(w.Key, w.Value, true); c.bytes+len(c.values)*keyPrefix > limit {
		c.put(w.Key, next.was, next.wasStaged)
		return false
	}
	c.writes, c.written = append(c.writes, next), c.written+1
	return true
}

// Drop forgets all writes of a key, which has been committed by itself.
func (c *Changes) Drop(key string) {
	if _, staged := c.values[key]; staged {
		c.put(key, nil, false)
		c.writes = slices.DeleteFunc(c.writes, func(w write) bool { return w.Key == key })
	}
}

// Settle makes the writes so far final, so that no step can take them back.
func (c *Changes) Settle() { c.writes = nil }

func (c *Changes) put(key string, value json.RawMessage, staged bool) {
	if old, set := c.values[key]; set {
		delete(c.values, key)
		c.bytes -= entryBytes + len(key) + len(old)
	}
	if !staged {
		return
	}
	if c.values == nil {
		c.values = map[string]json.RawMessage{}
	}
	c.values[key] = value
	c.bytes += entryBytes + len(key) + len(value)
}

// TakeBack undoes the writes that were made since a mark within a scope. The writes of other tasks stay.
// Where one of those built on a value that is taken back, it loses the fields and items that came from there.
func (c *Changes) TakeBack(scope string, mark int) {
	from, _ := slices.BinarySearchFunc(c.writes, mark, func(w write, n int) int { return w.number - n })
	// later has, by key, the writes that stay and that come after the one at hand, newest first.
	later := map[string][]*write{}
	for i := len(c.writes) - 1; i >= from; i-- {
		w := &c.writes[i]
		others := later[w.Key]
		switch {
		case !strings.HasPrefix(w.Scope, scope):
			later[w.Key] = append(others, w)
		case others == nil:
			c.put(w.Key, w.was, w.wasStaged)
		default:
			c.put(w.Key, rebase(w, others), true)
		}
	}
	kept := slices.DeleteFunc(c.writes[from:], func(w write) bool { return strings.HasPrefix(w.Scope, scope) })
	c.writes = c.writes[:from+len(kept)]
}

// rebase takes a failed write out from under the later ones, which come newest first. It returns the newest value.
func rebase(failed *write, later []*write) json.RawMessage {
	was, staged, inherits := failed.was, failed.wasStaged, true
	for _, w := range slices.Backward(later) {
		w.was, w.wasStaged = was, staged
		if inherits = inherits && w.Derived; inherits {
			w.Value = without(w.Value, failed.was, failed.Value)
		}
		was, staged = w.Value, true
	}
	return was
}
