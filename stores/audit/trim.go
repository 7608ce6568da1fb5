package audit

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/workflow-automator/wfa/stores/internal/badgerdb"
	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Trim removes the oldest volumes of a history that is over a size in bytes. While a purge or a
// verification is under way, it gives [disk.ErrLocked].
func Trim(h *History, limit int64) error {
	if surplus, err := h.surplusVolumes(limit); err == nil && len(surplus) == 0 {
		return nil
	}
	if err := h.upgrade(); err != nil {
		return err
	}
	return disk.WithLock(string(h.root), disk.Exclusive|disk.NoWait, func() error {
		var gone map[string]bool
		err := h.folder.Locked(disk.Exclusive, func() (err error) {
			gone, err = h.trimVolumes(limit)
			return err
		})
		if err != nil || len(gone) == 0 {
			return err
		}
		return h.journals.DropFiles(func(id string) bool { return gone[id] })
	})
}

// trimVolumes returns the ids of the runs that went. The chain states the trim, and the head names
// its new start, before any volume goes, so that it verifies at every moment.
func (h *History) trimVolumes(limit int64) (map[string]bool, error) {
	surplus, err := h.surplusVolumes(limit)
	if err != nil || len(surplus) == 0 {
		return nil, err
	}
	last, err := lastHead(surplus)
	if err != nil {
		return nil, err
	}
	gone := map[string]bool{}
	for _, v := range surplus {
		err := v.Read(func(db *badgerdb.Reader) error {
			return db.Scan(badgerdb.Range{Prefix: []byte{keyID}}, func(key, _ []byte) error { gone[string(key[1:])] = true; return nil })
		})
		if err != nil {
			return nil, err
		}
	}
	if err := h.moveBase(last); err != nil {
		return nil, err
	}
	return gone, h.folder.Remove(surplus[len(surplus)-1].Number)
}

// surplusVolumes returns the oldest volumes, without which the rest fit the audit's size. The newest always stays.
func (h *History) surplusVolumes(limit int64) ([]badgerdb.Volume, error) {
	volumes, err := h.folder.Volumes()
	var total int64
	for i := len(volumes) - 1; i >= 0 && err == nil; i-- {
		var size badgerdb.Size
		size, err = volumes[i].Size()
		if total += size.Tables + size.Logs; total > limit && err == nil {
			return volumes[:min(i+1, len(volumes)-1)], nil
		}
	}
	return nil, err
}

// moveBase has the chain start after an earlier head.
func (h *History) moveBase(after head) error {
	// A journal never spans two volumes, so one that is partly folded is finished first.
	if err := h.fold(); err != nil {
		return err
	}
	start := base{Seq: after.Seq, Link: hex.EncodeToString(after.Link[:])}
	summary := fmt.Sprintf("trimmed the audit up to record %d (%s), to keep it within audit.max_size", after.Seq, time.Unix(0, after.Latest).UTC().Format(time.RFC3339))
	if _, err := h.recordPurge("wfa", summary, purgeDetail{Base: start}); err != nil {
		return err
	}
	volumes, err := h.folder.Current()
	if err != nil {
		return err
	}
	return volumes[len(volumes)-1].Write(func(db *badgerdb.Writer) error {
		end, err := readHead(db)
		if end.Base = start; err == nil {
			err = end.put(db.Set)
		}
		if err != nil {
			return err
		}
		return db.Commit()
	})
}
