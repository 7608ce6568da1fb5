package audit

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores/internal/badgerdb"
	"github.com/workflow-automator/wfa/stores/internal/disk"
	"github.com/workflow-automator/wfa/stores/journal"
)

// Verdict is what Verify found.
type Verdict struct {
	OK bool `json:"ok"`
	// Records counts the records found sound, and Purged those among them whose text is gone.
	Records uint64 `json:"records"`
	Purged  uint64 `json:"purged"`
	// Trimmed counts the records before those, which went to keep the audit within its size.
	Trimmed uint64 `json:"trimmed,omitempty"`
	// Unfolded counts the records that are not in the chain yet: those of live runs, and those
	// that a full disk or a read-only store keeps in their journals.
	Unfolded uint64 `json:"unfolded,omitempty"`
	// Head is the hash of the whole chain, if that is sound.
	Head string `json:"head,omitempty"`
	// ExpectedAt is the Seq of the record at which the chain had the expected head.
	ExpectedAt uint64 `json:"expected_at,omitempty"`
	// Problem says in one line what is wrong, and Seq with which record, if that is known.
	Problem string `json:"problem,omitempty"`
	Seq     uint64 `json:"seq,omitempty"`
	// Damaged says that a file of the history is not as wfa left it.
	Damaged bool `json:"damaged,omitempty"`
}

// shortestHead is how many characters of a head are enough to check it.
const shortestHead = 12

// Verify folds, then checks the chain. expectHead is "" or a Head from an earlier time, or its
// start, which must be on the chain. A broken chain or a damaged file is a verdict, not an error.
func (h *History) Verify(expectHead string) (Verdict, error) {
	c := chainCheck{expect: strings.ToLower(expectHead)}
	if c.expect != "" && (len(c.expect) < shortestHead || len(c.expect) > 2*len(c.link) || strings.Trim(c.expect, "0123456789abcdef") != "") {
		return Verdict{}, effect.Faultf(effect.KindUsage, "%q is not a head hash", expectHead).
			Hintf("give at least the first %d characters of one that wfa audit verify printed", shortestHead)
	}
	// On a full disk or in a read-only store the journals wait, and what is in the chain can still be checked.
	if err := h.upgradeAndFold(); disk.UnlessDamage(err) != nil && !disk.IsFull(err) && !disk.IsReadOnly(err) {
		return Verdict{}, disk.Fault(err)
	}
	// The lock keeps the oldest records from being trimmed while they are read.
	err := disk.WithLock(string(h.root), disk.Shared, func() error {
		var snap snapshot
		defer snap.close()
		err := h.folder.Locked(disk.Shared, func() error { return snap.take(h.folder.Unchecked(), h.journals) })
		if err == nil {
			err = c.follow(&snap)
		}
		// A chain that has lost its end is sound in itself. Only the inventory shows that.
		return cmp.Or(Check(h), err)
	})
	if disk.IsDamage(err) {
		if c.OK, c.Head, c.Damaged = false, "", true; c.Seq == 0 {
			c.Problem = disk.Fault(err).Error()
		}
		return c.Verdict, nil
	}
	return c.Verdict, disk.Fault(err)
}

// start readies c for the first record of the chain that ends at end.
func (c *chainCheck) start(end head) {
	c.base, c.Trimmed, c.purges = end.Base, end.Base.Seq, map[uint64]*purgeTally{}
	link, _ := hex.DecodeString(c.base.Link) // a wrong one fails the first record
	copy(c.link[:], link)
	c.noteHead()
}

func (c *chainCheck) follow(snap *snapshot) error {
	c.start(snap.head)
	err := snap.eachBlock(false, time.Time{}, func([]byte) bool { return true }, func(data string) error {
		return readBlock(data, c.next)
	})
	if errors.Is(err, disk.ErrUndecodable) {
		c.fail(c.last()+1, "was edited, and cannot be read")
	} else if disk.UnlessStop(err) != nil {
		return err
	}
	c.finish(snap.head)
	for _, j := range snap.journals {
		if err := j.Forward(func(*Record, int64) error { c.Unfolded++; return nil }); err != nil {
			return err
		}
	}
	return nil
}

// last is the Seq of the last record found sound.
func (c *chainCheck) last() uint64 { return c.Trimmed + c.Records }

// purgeDetail is the Detail of a purge record.
type purgeDetail struct {
	// Records is how many records lose their text.
	Records uint64 `json:"records"`
	// Base is where a trim makes the chain start.
	Base base `json:"base,omitzero"`
}

// purgeTally counts the entries that name one purge record.
type purgeTally struct{ first, count uint64 }

type chainCheck struct {
	Verdict
	expect   string
	expected bool
	link     hash
	missing  bool // the record at Seq was not in its place, and may yet turn up
	base     base // until a purge record vouches for it
	purges   map[uint64]*purgeTally
}

// fail keeps the problem that comes first in the chain.
func (c *chainCheck) fail(seq uint64, what string) {
	if c.Problem == "" || seq < c.Seq {
		c.Seq, c.Problem = seq, fmt.Sprintf("record %d %s", seq, what)
	}
}

func (c *chainCheck) next(e *entry) error {
	if c.missing {
		if e.Seq != c.Seq {
			return nil
		}
		c.Problem = ""
		c.fail(e.Seq, "was reordered")
		return disk.ErrStop
	}
	if e.Seq <= c.Trimmed && c.Records == 0 { // left by a trim that was killed
		return nil
	}
	seq, link := c.last()+1, e.linkAfter(c.link)
	switch sound := string(link[:markSize]) == e.mark; {
	case !sound && e.Seq > seq:
		c.fail(seq, "was removed")
		c.missing = true
		return nil
	case !sound || e.Seq != seq:
		c.fail(seq, "was edited")
		return disk.ErrStop
	}
	c.Records, c.link = c.Records+1, link
	c.noteHead()
	if e.purgedBy != 0 {
		if c.purges[e.purgedBy] == nil {
			c.purges[e.purgedBy] = &purgeTally{first: seq}
		}
		c.purges[e.purgedBy].count++
		c.Purged++
	} else if e.Kind == journal.KindPurge {
		c.account(e)
	}
	return nil
}

// account settles what a purge record answers for.
func (c *chainCheck) account(e *entry) {
	var detail purgeDetail
	if json.Unmarshal(e.Detail, &detail) != nil {
		return
	}
	if tally := c.purges[e.Seq]; tally != nil && tally.count <= detail.Records {
		delete(c.purges, e.Seq)
	}
	if detail.Base == c.base {
		c.base = base{}
	}
}

func (c *chainCheck) noteHead() {
	if c.expect == "" || c.expected {
		return
	}
	var text [2 * len(c.link)]byte
	hex.Encode(text[:], c.link[:])
	if bytes.HasPrefix(text[:], []byte(c.expect)) {
		c.expected, c.ExpectedAt = true, c.last()
	}
}

func (c *chainCheck) finish(end head) {
	switch {
	case c.Problem != "":
		return
	case c.last() < end.Seq:
		c.fail(c.last()+1, fmt.Sprintf("was removed, with all after it up to record %d", end.Seq))
		return
	case c.link != end.Link:
		c.fail(c.last(), "or one before it was edited, and the links were made anew")
	case c.base != base{}:
		c.fail(c.Trimmed, "and those before it were removed, and no purge recorded that")
	}
	for _, tally := range c.purges {
		c.fail(tally.first, "is the first of a group whose text was removed beyond what any purge recorded")
	}
	if c.Problem != "" {
		return
	}
	c.Head = hex.EncodeToString(c.link[:])
	if c.OK = c.expect == "" || c.expected; !c.OK {
		c.Problem = "the chain never had the head " + c.expect + ", so it was cut short or rewritten"
		if c.Trimmed > 0 {
			c.Problem = fmt.Sprintf("the chain has not had the head %s since record %d: that is from before the oldest record kept, or the chain was rewritten", c.expect, c.Trimmed)
		}
	}
}

// Check reads every byte of the volumes and the journals, and reports damage. It holds the lock for one volume at a time.
func Check(h *History) error {
	return h.withSnapshot(func(snap *snapshot) error {
		for _, v := range snap.volumes {
			if err := v.Locked(badgerdb.Volume.Examine); err != nil {
				return err
			}
		}
		return snap.unfoldedRuns(func(Run, *journal.Reader) {})
	})
}
