package stores

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
)

func TestDocuments(t *testing.T) {
	s := newStore(t)
	want := func(key string, value []byte) {
		t.Helper()
		for range 2 { // from badger, then from the cache
			if got := must(s.Get(TableApprovals, key)); string(got) != string(value) || (got == nil) != (value == nil) {
				t.Fatalf("%q holds %q, want %q", key, got, value)
			}
		}
	}
	want("/a", nil)
	put(s, TableApprovals, "/a", "one")
	put(s, TableApprovals, "/a\x00x", "")
	put(s, TablePending, "/a", "other")
	want("/a", []byte("one"))
	want("/a\x00x", []byte{})

	check(os.WriteFile(s.cachePath(TableApprovals.key("/a")), []byte("torn file"), 0o600))
	want("/a", []byte("one"))

	refusal := errors.New("no")
	if err := s.Update(func(tx *Tx) error { check(tx.Delete(TableApprovals, "/a")); return refusal }); err != refusal { //nolint:errorlint // it must be the very error
		t.Fatalf("got %v", err)
	}
	var seen string
	check(s.Update(func(tx *Tx) error {
		check(tx.Put(TableApprovals, "/ab", []byte("new")))
		for key, value := range tx.Scan(TableApprovals, "/a") {
			seen += fmt.Sprintf("%s=%s ", key, value)
			check(tx.Delete(TableApprovals, key))
		}
		return nil
	}))
	if seen != "/a=one /a\x00x= /ab=new " {
		t.Errorf("scanned %q", seen)
	}
	want("/a", nil)
	wantFault(t, s.View(func(tx *Tx) error { return tx.Put(TableState, "k", nil) }), effect.KindStorage, "in a view")
	wantFault(t, s.Update(func(tx *Tx) error { return tx.Put(TableState, strings.Repeat("k", maxKey+1), nil) }), effect.KindLimit, "over the limit")
}

func TestRewritingALargeDocumentDoesNotGrowTheStore(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	source := strings.Repeat("x", 3<<20)
	for i := range 2*spareTables + 2 {
		put(s, TableApprovals, "/a", fmt.Sprint(i, source))
	}
	if got := must(s.Get(TableApprovals, "/a")); string(got) != fmt.Sprint(2*spareTables+1, source) {
		t.Errorf("got %.10q", got)
	}
	if size, tables, err := must(s.documents.volumes())[0].measure(); err != nil || tables > 5 || size.logs > 16<<20 {
		t.Errorf("%d tables, %+v, %v", tables, size, err)
	}
}

func TestADamagedDocumentIsRefused(t *testing.T) {
	for pattern, size := range map[string]int{"documents/*/*.sst": 1000, "documents/*/*.vlog": 100_000, changesFile: 1000} {
		s := newStore(t)
		put(s, TableApprovals, "/a", strings.Repeat("x", size))
		put(s, TableApprovals, "/b", "xxxx")
		put(s, TableApprovals, "/c", "later")
		for _, path := range must(filepath.Glob(s.path(pattern))) {
			check(os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), "xxxx", "xxyx", 1)), 0o600))
		}
		_, err := s.Get(TableApprovals, "/a")
		wantFault(t, err, effect.KindStorage, "damaged")
	}
}

func TestDocumentsAgainstAModel(t *testing.T) {
	t.Parallel()
	s, random, model := newStore(t), rand.New(rand.NewPCG(7, 8)), map[string]string{}
	anyKey := func() string { return fmt.Sprint(random.IntN(4), "/", random.IntN(6)) }
	agree := func(tx *Tx) {
		prefix := anyKey()[:random.IntN(3)]
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
		want = want[:random.IntN(len(want)+1)]
		var got []string
		for key, value := range tx.Scan(TableState, prefix) {
			if len(got) == len(want) && random.IntN(2) == 0 {
				break
			}
			if stored, ok := model[key]; !ok || stored != string(value) {
				t.Fatalf("%q holds %.10q, want %.10q", key, value, stored)
			}
			got = append(got, key)
		}
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) || !slices.IsSorted(got) || len(slices.Compact(slices.Clone(got))) != len(got) {
			t.Fatalf("under %q: got %q, want %q first", prefix, got, want)
		}
	}
	for round := range 400 {
		check(s.Update(func(tx *Tx) error {
			for range random.IntN(4) {
				if key := anyKey(); random.IntN(3) == 0 {
					delete(model, key)
					check(tx.Delete(TableState, key))
				} else {
					model[key] = strings.Repeat(fmt.Sprint(round), []int{0, 1, 3000}[random.IntN(3)])
					check(tx.Put(TableState, key, []byte(model[key])))
				}
			}
			agree(tx)
			return nil
		}))
		check(s.View(func(tx *Tx) error { agree(tx); return nil }))
		key := anyKey()
		want, exists := model[key]
		if got := must(s.Get(TableState, key)); string(got) != want || (got != nil) != exists {
			t.Fatalf("round %d: %q holds %.10q, want %.10q", round, key, got, want)
		}
	}
}

func TestATornUpdateIsWhollyAbsent(t *testing.T) {
	s := newStore(t)
	put(s, TableState, "folded", "1")
	put(s, TableState, "logged", "2")
	before, serial := must(os.ReadFile(s.path(changesFile))), must(os.ReadFile(s.path(serialFile)))
	check(s.Update(func(tx *Tx) error {
		return errors.Join(tx.Delete(TableState, "logged"), tx.Put(TableState, "torn", []byte("3")))
	}))
	after := must(os.ReadFile(s.path(changesFile)))
	for size := len(before); size < len(after); size++ {
		for _, zeros := range []int{0, len(after) - size} { // a power cut may keep the length and not the bytes
			if torn := slices.Concat(after[:size], make([]byte, zeros)); string(torn) != string(after) {
				check(os.WriteFile(s.path(changesFile), torn, 0o600))
				check(os.WriteFile(s.path(serialFile), serial, 0o600))
				put(s, TableState, "next", "4")
				if got := allDocuments(s, TableState); got != "folded=1 logged=2 next=4 " {
					t.Fatalf("cut at %d with %d zeros: %s", size, zeros, got)
				}
			}
		}
	}
}

func TestNoChangedByteOfTheLogUndoesALaterUpdate(t *testing.T) {
	s := newStore(t)
	put(s, TableApprovals, "/a", "approved")
	put(s, TableApprovals, "/a", "revoked")
	size := len(must(os.ReadFile(s.path(changesFile))))
	put(s, TableApprovals, "/b", "approved")
	log := must(os.ReadFile(s.path(changesFile)))
	for at := range size {
		for _, value := range []byte{log[at] ^ 1, ^log[at], 0} {
			if value != log[at] {
				check(os.WriteFile(s.path(changesFile), slices.Concat(log[:at], []byte{value}, log[at+1:]), 0o600))
				_, err := s.Get(TableApprovals, "/a")
				wantFault(t, err, effect.KindStorage, "damaged")
			}
		}
	}
}

func allDocuments(s *Store, t Table) string {
	var text strings.Builder
	check(s.View(func(tx *Tx) error {
		for key, value := range tx.Scan(t, "") {
			fmt.Fprintf(&text, "%s=%s ", key, value)
		}
		return nil
	}))
	return text.String()
}

func TestOneUpdateTakesMoreThanATransactionOfBadger(t *testing.T) {
	t.Parallel()
	const keys = 150_000
	s := newStore(t)
	check(s.Update(func(tx *Tx) (err error) {
		for i := 0; i < keys && err == nil; i++ {
			err = tx.Put(TableState, fmt.Sprint(i), []byte("true"))
		}
		return err
	}))
	if _, err := os.Stat(s.path(changesFile)); err == nil || strings.Count(allDocuments(s, TableState), "=true") != keys {
		t.Errorf("not all were folded: %v", err)
	}
}

func FuzzChangeLog(f *testing.F) {
	s := newStore(f)
	f.Add([]byte("\x01a\x02b\x01c\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		frame := append(make([]byte, frameHeader), body...)
		closeFrame(frame)
		check(os.WriteFile(s.path(changesFile), frame, 0o600))
		if log, err := s.readChanges(0); err == nil && len(body) > 0 && (log.size != int64(len(frame)) || len(log.documents) == 0) {
			t.Errorf("read %d of %d bytes as %q", log.size, len(frame), log.documents)
		}
	})
}
