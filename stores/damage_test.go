package stores

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

var damageSeed = flag.Uint64("damage-seed", 1, "picks the bytes at which the damage test cuts and changes files")

// discardFile is badger's megabyte of statistics, which it makes again when it is missing.
const discardFile = "DISCARD"

// copyTree copies a file or a folder, keeping it private.
func copyTree(from, to string) {
	check(walk(from, func(path string, info fs.FileInfo) {
		if target := to + strings.TrimPrefix(path, from); info.IsDir() {
			check(os.MkdirAll(target, 0o700))
		} else if info.Name() != discardFile {
			check(os.WriteFile(target, must(os.ReadFile(path)), 0o600))
		}
	}))
}

func backUp(t *testing.T, dir string) string {
	to := filepath.Join(t.TempDir(), "data")
	copyTree(dir, to)
	return to
}

// contents returns every file that holds data, by its path below dir.
func contents(dir string) map[string]string {
	all := map[string]string{}
	check(walk(dir, func(path string, info fs.FileInfo) {
		spare := info.Name() == discardFile || filepath.Base(filepath.Dir(path)) == cacheDir || filepath.Ext(path) == ".vlog" && info.Size() <= logHeader
		if !info.IsDir() && !spare {
			all[strings.TrimPrefix(path, dir+"/")] = string(must(os.ReadFile(path)))
		}
	}))
	return all
}

// lived returns a store with every kind of file, and backups from earlier times, when other workflows were approved.
func lived(t *testing.T) (dir string, backups []string) {
	s := newStore(t)
	s.volumeSize = 40 << 10
	for round := range 5 {
		check(s.Update(func(tx *Tx) error {
			check(tx.Delete(TableApprovals, fmt.Sprint("/", round-1)))
			return tx.Put(TableApprovals, fmt.Sprint("/", round), []byte("approved"))
		}))
		put(s, TableState, "long", strings.Repeat(fmt.Sprint(round), logLimit))
		put(s, TableState, "count", fmt.Sprint(round))
		check(s.Log(past(round*8, 8)...))
		if round == 1 {
			check(s.Log(Record{Summary: strings.Repeat("long", 25_000)}))
		}
		if round == 2 {
			// This gives every database a new generation.
			check(s.PurgeWorkflow("/home/user/flows/flow-0.lua", "me"))
		}
		check(s.Fold())
		answers(s.dir)
		backups = append(backups, backUp(t, s.dir))
	}
	put(s, TableState, "count", "last")
	check(s.Update(func(tx *Tx) error { return tx.Delete(TableApprovals, "/4") }))
	check(s.Log(past(100, 1)...))
	answers(s.dir)
	return s.dir, backups
}

// answer is what a store said to one question.
type answer struct {
	text string
	err  error
}

// answers asks a store for all that it knows, and changes nothing but the cache.
func answers(dir string) map[string]answer {
	s, err := Open(dir)
	if err != nil {
		return map[string]answer{"open": {err: err}}
	}
	all := map[string]answer{}
	for _, key := range []string{"/0", "/1", "/2", "/3", "/4", "long", "count"} {
		value, err := s.Get(map[bool]Table{true: TableApprovals, false: TableState}[key[0] == '/'], key)
		all["get "+key] = answer{string(value), err}
	}
	var documents []string
	err = s.View(func(tx *Tx) error {
		for _, t := range []Table{TableApprovals, TableState} {
			for key, value := range tx.Scan(t, "") {
				documents = append(documents, key, string(value))
			}
		}
		return nil
	})
	all["documents"] = answer{fmt.Sprint(documents), err}
	runs, err := s.Runs(RunQuery{})
	all["runs"] = answer{fmt.Sprint(runs), err}
	last, err := s.LastRuns()
	all["last runs"] = answer{fmt.Sprint(last), err}
	for _, oldest := range []bool{true, false} {
		var text []byte
		var failure error
		for r, err := range s.Audit(Query{Oldest: oldest}) {
			text, failure = appendRecord(text, &r, &Record{}), err
		}
		all[fmt.Sprint("audit ", oldest)] = answer{string(text), failure}
	}
	return all
}

// fingerprint is the same for files, or for folders, with the same content.
func fingerprint(root string) (sums string) {
	check(walk(root, func(path string, info fs.FileInfo) {
		if !info.IsDir() && info.Name() != discardFile {
			sums += fmt.Sprintln(strings.TrimPrefix(path, root), must(checksum(path, info.Size())))
		}
	}))
	return sums
}

// harm is one way to damage a file or folder.
type harm struct {
	name string
	do   func(path string)
}

func harms(dir, name string, backups []string, random *rand.Rand) []harm {
	all := []harm{{"removed", func(path string) { check(os.RemoveAll(path)) }}}
	tried := map[string]bool{fingerprint(filepath.Join(dir, name)): true}
	for i, backup := range backups {
		// An older copy has the same name or, for a volume and its files, that of an earlier generation.
		pattern := name
		if parts := strings.Split(name, "/"); len(parts) > 1 && (parts[0] == historyDir || parts[0] == documentsDir) {
			parts[1] = parts[1][:7] + "*"
			pattern = filepath.Join(parts...)
		}
		for _, older := range must(filepath.Glob(filepath.Join(backup, pattern))) {
			if content := fingerprint(older); !tried[content] {
				tried[content] = true
				all = append(all, harm{fmt.Sprint("from backup ", i), func(path string) { check(os.RemoveAll(path)); copyTree(older, path) }})
			}
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return append(all, harm{"emptied", func(path string) { check(dropEntries(path, everyEntry)) }})
	}
	if len(data) == 0 {
		return all
	}
	cuts := []int{0, len(data) - 1, random.IntN(len(data))}
	// The log, journals and badger's manifest are all frames with the same header. The manifest's come after 8 bytes.
	if base := filepath.Base(name); base == "MANIFEST" || base == changesFile || filepath.Dir(name) == journalsDir {
		for at := map[bool]int{true: 8}[base == "MANIFEST"]; at < len(data); at += frameHeader + int(frameSize(data[at:])) {
			cuts = append(cuts, at)
		}
	}
	for _, size := range slices.Compact(slices.Sorted(slices.Values(cuts))) {
		all = append(all, harm{fmt.Sprint("cut to ", size), func(path string) { check(os.Truncate(path, int64(size))) }})
	}
	for range 2 {
		at, changed := random.IntN(len(data)), slices.Clone(data)
		changed[at] ^= 1 << random.IntN(8)
		all = append(all, harm{fmt.Sprint("changed at ", at), func(path string) { check(os.WriteFile(path, changed, 0o600)) }})
	}
	return all
}

func problems(s *Store) (all []*effect.Fault) {
	for _, f := range s.Check() {
		if f.Problem != nil {
			all = append(all, f.Problem)
		}
	}
	return all
}

func TestNoDamagePassesForWhole(t *testing.T) {
	t.Parallel()
	dir, backups := lived(t)
	want, random := answers(dir), rand.New(rand.NewPCG(*damageSeed, 0))
	check(walk(dir, func(path string, info fs.FileInfo) {
		name := strings.TrimPrefix(path, dir+"/")
		if path == dir || info.Name() == discardFile {
			return
		}
		for _, h := range harms(dir, name, backups, random) {
			t.Run(name+" "+h.name, func(t *testing.T) {
				copied := backUp(t, dir)
				h.do(filepath.Join(copied, name))
				wantWholeOrReported(t, copied, name, want)
			})
		}
	}))
}

func wantWholeOrReported(t *testing.T, dir, harmed string, want map[string]answer) {
	if _, err := readFormat(dir); err != nil && strings.Contains(err.Error(), "this wfa reads format") {
		check(os.Remove(filepath.Join(dir, formatFile))) // as its hint says
	}
	before, refused := contents(dir), false
	for question, got := range answers(dir) {
		// Only the folder of journals knows which of them are waiting.
		if refused = refused || got.err != nil; !IsDamage(got.err) && got != want[question] && (harmed != journalsDir || got.err != nil) {
			t.Fatalf("%s: got %.60q, %v; want %.60q", question, got.text, got.err, want[question].text)
		}
	}
	s, err := Open(dir)
	if err == nil {
		found := problems(s)
		if len(found) == 0 && !refused {
			// It is whole, so it also takes writes.
			put(s, TableState, "long", strings.Repeat("x", logLimit))
			wantSound(t, s)
			return
		} else if len(found) != 1 || !IsDamage(found[0]) {
			t.Fatalf("Check found %v", found)
		}
		// Writers may go on with the part that is whole, and must leave the rest alone.
		shelf := documentsDir
		if s.checkDocuments() == nil {
			shelf = historyDir
			if v := must(s.Verify("")); v.OK || !v.Damaged {
				t.Fatalf("%+v", v)
			}
		}
		if err := s.Purge("all", "me"); !IsDamage(err) {
			t.Fatalf("a purge gave %v", err)
		}
		after := contents(dir)
		for name, data := range before {
			if (strings.HasPrefix(name, shelf+"/") || name == harmed || name == changesFile) && !strings.HasPrefix(after[name], data) {
				t.Fatalf("%s was deleted or changed", name)
			}
		}
	}
	wantRepairable(t, dir, want)
}

func wantRepairable(t *testing.T, dir string, want map[string]answer) {
	before := contents(dir)
	done := must(Repair(dir, "me"))
	after := contents(dir)
	aside := strings.TrimPrefix(done.Folder, dir+"/")
	for name, data := range before {
		if strings.Contains(name, "/") && !strings.HasPrefix(after[name], data) && after[filepath.Join(aside, name)] != data {
			t.Fatalf("the repair lost %s", name)
		}
	}
	for question, got := range answers(dir) {
		if got.err != nil || strings.HasPrefix(question, "get") && got.text != "" && got != want[question] {
			t.Fatalf("after %q, %s: got %.60q, %v", done.Steps, question, got.text, got.err)
		}
	}
	s := must(Open(dir))
	runOnce(s, "after")
	put(s, TableState, "count", "after")
	wantSound(t, s)
	if found := problems(s); found != nil || len(audit(s, Query{Text: "repaired the store"})) != 1 || len(must(Repair(dir, "me")).Steps) > 0 {
		t.Fatalf("after %q: %v", done.Steps, found)
	}
}

func TestARepairKeepsWhatIsWhole(t *testing.T) {
	t.Parallel()
	dir, _ := lived(t)
	original := must(Open(dir))
	// The purge record must lie before the newest volume.
	original.volumeSize = 1
	wantSound(t, original)
	put(original, TableApprovals, "/0", "approved")
	volumes := must(original.history.volumes())
	newest, want := strings.TrimPrefix(volumes[len(volumes)-1].dir(), dir), answers(dir)
	for removed, kept := range map[string][]string{
		formatFile:             {"get /0", "documents", "runs"},
		"history.inventory":    {"get /0", "documents", "runs"},
		"documents.inventory":  {"get /0", "documents", "runs"},
		serialFile:             {"get count", "get long", "runs"},
		changesFile:            {"runs"},
		newest + "/000001.sst": {"get /0", "documents"},
	} {
		copied := backUp(t, dir)
		check(os.Remove(filepath.Join(copied, removed)))
		must(Repair(copied, "me"))
		got := answers(copied)
		for _, question := range kept {
			if got[question] != want[question] {
				t.Errorf("without %s, %s gives %.60q", removed, question, got[question].text)
			}
		}
		if !slices.Contains(kept, "get /0") && got["get /0"] != (answer{}) {
			t.Errorf("without %s, an approval stayed", removed)
		}
		if v := wantSound(t, must(Open(copied))); v.Records <= must(lastHead(volumes[:len(volumes)-1])).Seq {
			t.Errorf("without %s, the older volumes are lost: %+v", removed, v)
		}
	}
}

func TestATrimmedAuditCanBeRepaired(t *testing.T) {
	t.Parallel()
	original, _, _ := crowded(t)
	for _, v := range must(original.history.volumes()) {
		dir := backUp(t, original.dir)
		check(os.RemoveAll(dir + strings.TrimPrefix(v.dir(), original.dir)))
		wantRepairable(t, dir, nil)
	}
}

// A power cut takes what was not synced: any number of writes of the serial file, the renaming
// of an inventory, receipts, and the end of a journal.
func TestAPowerCutIsNoDamage(t *testing.T) {
	t.Parallel()
	dir, backups := lived(t)
	j := begin(must(Open(dir)), "cut")
	check(j.Sync())
	check(j.Append(Record{Kind: KindOutcome, Summary: strings.Repeat("x", 3*sector)}))
	check(j.End(Record{Status: StatusSuccess}))
	journal := must(os.ReadFile(j.file.Name()))
	holed := slices.Concat(journal[:sector], make([]byte, sector), journal[2*sector:])
	check(os.Truncate(j.file.Name(), j.synced))
	want := answers(dir)
	for i, backup := range backups {
		copied := backUp(t, dir)
		for _, name := range []string{serialFile, "history.inventory", "documents.inventory"} {
			copyTree(filepath.Join(backup, name), filepath.Join(copied, name))
		}
		check(os.WriteFile(filepath.Join(copied, journalsDir, j.id), [][]byte{holed, journal[:j.synced+9*int64(i)]}[i%2], 0o600))
		s := must(Open(copied))
		if got := answers(copied); !maps.Equal(got, want) || problems(s) != nil {
			t.Fatalf("with the records of backup %d: %v", i, problems(s))
		}
		put(s, TableState, "long", strings.Repeat("x", logLimit))
		wantSound(t, s)
	}
}

// A wfa that was started before the upgrade knows nothing of inventories and receipts.
func TestAFoldByAnEarlierWfaIsNoDamage(t *testing.T) {
	s := newStore(t)
	check(s.Log(Record{Time: time.Now()}))
	wantSound(t, s)
	check(s.Log(Record{}))
	before := backUp(t, s.dir)
	for range 2 {
		runOnce(s, "a")
		check(s.Fold())
	}
	copyTree(filepath.Join(before, "history.inventory"), s.history.inventoryPath())
	for _, receipt := range must(filepath.Glob(filepath.Join(before, journalsDir, ".*"))) {
		copyTree(receipt, s.path(journalsDir, filepath.Base(receipt)))
	}
	runOnce(s, "a")
	if v := wantSound(t, s); v.Records != 11 || problems(s) != nil {
		t.Errorf("%+v, %v", v, problems(s))
	}
}
