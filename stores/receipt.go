package stores

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// A receipt is an empty file beside a finished journal, named ".ID.SIZE" after how much of the
// journal was synced. No crash can take that much, so a journal that has less is damaged.
// A receipt is not synced itself, and a power cut may take it.

// leaveReceipt comes before the journal's lock is given up, so that a fold finds both files.
func (j *Journal) leaveReceipt() {
	if j.synced > 0 && j.syncErr == nil {
		// The journal is whole without it.
		_ = os.WriteFile(j.store.path(journalsDir, fmt.Sprintf(".%s.%d", j.id, j.synced)), nil, 0o600)
	}
}

// parseReceipt returns "" for a name that is no receipt's.
func parseReceipt(name string) (journal string, size int64) {
	rest, hidden := strings.CutPrefix(name, ".")
	journal, digits, _ := strings.Cut(rest, ".")
	size, err := strconv.ParseInt(digits, 10, 64)
	if !hidden || err != nil {
		return "", 0
	}
	return journal, size
}

// checkReceipts fails if a journal has less than its receipt says. It needs the history's lock.
func (s *Store) checkReceipts(volumes []volume, h head) error {
	return s.eachLoss(volumes, h, func(_ string, loss error) error { return loss })
}

// eachLoss visits the receipts whose journals are cut short or missing.
func (s *Store) eachLoss(volumes []volume, h head, visit func(receipt string, loss error) error) error {
	all, err := names(s.path(journalsDir))
	for _, name := range all {
		journal, size := parseReceipt(name)
		if err != nil || journal == "" || slices.Contains(h.Done, journal) {
			continue
		}
		path := s.path(journalsDir, journal)
		switch info, missing := os.Stat(path); {
		case errors.Is(missing, fs.ErrNotExist) && foldedUnlisted(volumes):
			_ = os.Remove(s.path(journalsDir, name))
		case missing != nil:
			err = visit(name, unreadable(path, missing))
		case info.Size() < size:
			err = visit(name, damagef(path, "is cut short, from at least %d bytes to %d", size, info.Size()))
		}
	}
	return err
}

// foldedUnlisted reports whether the newest volume has more than the inventory lists. A wfa that
// was started before the upgrade folds in that way, and leaves the receipts of its journals behind.
func foldedUnlisted(volumes []volume) bool {
	if len(volumes) == 0 {
		return false
	}
	v := volumes[len(volumes)-1]
	info, err := os.Stat(filepath.Join(v.dir(), badger.ManifestFilename))
	return err == nil && info.Size() > v.listedFiles()[badger.ManifestFilename].size
}
