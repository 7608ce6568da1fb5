package stores

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/workflow-automator/wfa/guard/effect"
)

// stopFoldAfter folds the first size bytes of a journal and commits as a fold does midway.
func stopFoldAfter(s *Store, name string, size int64) {
	u := must(s.openJournal(name))
	defer closeJournals([]*unfolded{u})
	u.size, u.live = size, true
	check(must(s.openVolume()).write(func(db *badger.DB) error {
		f := folder{dir: s.dir, db: db, txn: db.NewTransaction(true)}
		check(f.addJournal(u))
		f.head.Done, f.head.Partial, f.head.Count = nil, name, int(f.head.Seq)
		return f.commit()
	}))
}

// tamper changes the entries of a chain that has one block.
func tamper(s *Store, change func([]entry) []entry) {
	check(must(s.history.volumes())[0].rewrite(nil, func(key, value []byte) ([]byte, error) {
		if key[0] != keyBlock {
			return value, nil
		}
		var entries []entry
		check(readBlock(string(value), func(e *entry) error { entries = append(entries, *e); return nil }))
		var b block
		for _, e := range change(entries) {
			b.add(&e)
		}
		return b.data, nil
	}))
}

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func([]entry) []entry{
		"record 4 was edited":             func(e []entry) []entry { e[3].Summary, e[7].Summary = "ls", "ls"; return e },
		"record 20 was edited":            func(e []entry) []entry { e[19].Duration++; return e },
		"record 3 was edited":             func(e []entry) []entry { e[2].Seq = 9; return e },
		"record 1 was removed":            func(e []entry) []entry { return e[1:] },
		"record 6 was removed":            func(e []entry) []entry { return slices.Delete(e, 5, 7) },
		"record 5 was reordered":          func(e []entry) []entry { e[4], e[11] = e[11], e[4]; return e },
		"record 16 was removed, with all": func(e []entry) []entry { return e[:15] },
		"record 8 is the first of a group": func(e []entry) []entry {
			digest := e[7].digest()
			e[7].purgedBy, e[7].proof = 20, string(digest[:])
			return e
		},
		"record 20 or one before it was edited": func(e []entry) []entry {
			e[2].Summary = "ls"
			var link hash
			for i := range e {
				link = e[i].linkAfter(link)
				e[i].mark = string(link[:markSize])
			}
			return e
		},
	} {
		s := newStore(t)
		check(s.Log(past(0, 2)...))
		wantSound(t, s)
		tamper(s, change)
		if v := must(s.Verify("")); v.OK || v.Head != "" || !strings.HasPrefix(v.Problem, want) {
			t.Errorf("got %+v, want %q", v, want)
		}
	}
}

func TestAHeadKeptElsewhere(t *testing.T) {
	s := newStore(t)
	s.volumeSize = 1
	runOnce(s, "a")
	early := wantSound(t, s)
	runOnce(s, "b")
	late := wantSound(t, s)
	if v := must(s.Verify(strings.ToUpper(early.Head[:12]))); !v.OK || v.ExpectedAt != 3 || v.Head != late.Head {
		t.Errorf("%+v", v)
	}
	// Someone who can write the folder can also mend the inventory.
	check(os.RemoveAll(must(s.history.volumes())[1].dir()))
	check(s.history.forget(func(number int) bool { return number == 2 }))
	if v := must(s.Verify(late.Head)); v.OK || !strings.Contains(v.Problem, "never had the head") {
		t.Errorf("%+v", v)
	}
	_, err := s.Verify("abc")
	wantFault(t, err, effect.KindUsage, "not a head hash")
}

func TestDamagedFiles(t *testing.T) {
	s := newStore(t)
	runOnce(s, "a")
	wantSound(t, s)
	dir := must(s.history.volumes())[0].dir()
	tables := must(filepath.Glob(filepath.Join(dir, "*.sst")))
	table := tables[len(tables)-1]
	data := must(os.ReadFile(table))

	for _, left := range []string{"00009.mem", "000099.sst", "000099.vlog"} {
		check(os.WriteFile(filepath.Join(dir, left), nil, 0o644))
	}
	wantSound(t, s)

	check(os.WriteFile(table, bytes.Replace(data, []byte("echo a"), []byte("echo b"), 1), 0o600))
	if v := must(s.Verify("")); v.Problem != "record 2 was edited" {
		t.Errorf("%+v", v)
	}
	for _, broken := range [][]byte{nil, data[:len(data)/2], make([]byte, len(data))} {
		check(os.WriteFile(table, broken, 0o600))
		if v := must(s.Verify("")); v.OK || !strings.Contains(v.Problem, "damaged: "+table) {
			t.Errorf("%+v", v)
		}
		wantFault(t, s.Check()[1].Problem, effect.KindStorage, "damaged: "+table)
		runOnce(s, "b")
	}
}

func TestNoChangedByteOfATablePassesForWhole(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	runOnce(s, "a")
	want, runs := wantSound(t, s), must(s.Runs(RunQuery{}))
	tables := must(filepath.Glob(filepath.Join(must(s.history.volumes())[0].dir(), "*.sst")))
	table := tables[len(tables)-1]
	data := must(os.ReadFile(table))
	for at := len(data) - 1; at >= 0; at -= 5 {
		data[at] ^= 0x55
		check(os.WriteFile(table, data, 0o600))
		data[at] ^= 0x55
		if v, err := s.Verify(want.Head); err != nil || v.OK {
			t.Errorf("byte %d: %+v, %v", at, v, err)
		}
		if got, err := s.Runs(RunQuery{}); !IsDamage(err) && !slices.Equal(got, runs) {
			t.Errorf("byte %d: %+v, %v", at, got, err)
		}
	}
}
