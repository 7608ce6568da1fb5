package badgerdb

import (
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// cursor goes through one table. Badger's iterator stops at a block with a wrong checksum as if
// the table ended there, so the cursor notes a stop that comes before the table's last key.
type cursor struct {
	*table.Iterator
	table   *table.Table
	reverse bool
	damage  *error
}

func newCursor(t *table.Table, reverse bool, damage *error) *cursor {
	direction := 0
	if reverse {
		direction = table.REVERSED
	}
	return &cursor{t.NewIterator(direction), t, reverse, damage}
}

// Seek moves to key or, if the table lacks it, to the next one in the cursor's direction.
func (c *cursor) Seek(key []byte) {
	if c.reverse {
		// A reverse seek goes forward first, and forgets a failure there.
		forward := newCursor(c.table, false, c.damage)
		forward.Seek(key)
		forward.Close()
	}
	c.Iterator.Seek(key)
	c.expect(c.ahead(key) >= 0)
}

// Next moves on by one key.
func (c *cursor) Next() {
	more := c.ahead(c.Key()) > 0
	c.Iterator.Next()
	c.expect(more)
}

// ahead is positive if the table has a key beyond this one, and 0 if this is its last.
func (c *cursor) ahead(key []byte) int {
	if c.reverse {
		return y.CompareKeys(key, c.table.Smallest())
	}
	return y.CompareKeys(c.table.Biggest(), key)
}

func (c *cursor) expect(valid bool) {
	if valid && !c.Valid() {
		*c.damage = disk.Damagef(c.table.Filename(), "was changed")
	}
}
