package stores

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
)

// The folder in testdata was written by a wfa of format 2. Its log holds a revoke and the last count.
func TestFormat2OpensWhole(t *testing.T) {
	s := must(Open(backUp(t, "testdata/format2")))
	whole := func(format string, records int) {
		t.Helper()
		var approved []string
		check(s.View(func(tx *Tx) error {
			for path, value := range tx.Scan(TableApprovals, "") {
				if strings.HasSuffix(path, ".lua") {
					approved = append(approved, fmt.Sprint(path, " revoked=", strings.Contains(string(value), `"revoked`)))
				}
			}
			return nil
		}))
		got := fmt.Sprintln(must(readFormat(s.dir)), approved, string(must(s.Get(TableState, "/tmp/flows/count.lua\x00n"))),
			len(must(s.Get(TableState, "/tmp/flows/count.lua\x00pad"))), len(must(s.Runs(RunQuery{}))), len(audit(s, Query{})), problems(s))
		if want := fmt.Sprintln(format, "[/tmp/flows/count.lua revoked=false /tmp/flows/gone.lua revoked=true] 3 33003 4", records, "[]"); got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
	whole("2", 14)
	check(s.Log(Record{}))
	whole("3", 15)
	if v := must(s.Verify("ffc2f3ffa898639d")); !v.OK || v.ExpectedAt != 10 || v.Records != 15 {
		t.Errorf("%+v", v)
	}
	// The updates from before the upgrade are now vouched for.
	check(os.Remove(s.path(changesFile)))
	_, err := s.Get(TableApprovals, "/tmp/flows/gone.lua")
	wantFault(t, err, effect.KindStorage, "documents.log is missing")
}

func TestAnUpgradeDoesNotAdoptAManifestThatIsCutShort(t *testing.T) {
	for _, shelf := range []string{historyDir, documentsDir} {
		s := must(Open(backUp(t, "testdata/format2")))
		volume := s.path(shelf, "000001.000000")
		check(os.Truncate(volume+"/MANIFEST", 28))
		for range 2 {
			wantFault(t, s.Check()[1].Problem, effect.KindStorage, "no longer lists 000002.sst")
			runOnce(s, "a")
			wantFault(t, s.Fold(), effect.KindStorage, "no longer lists 000002.sst")
		}
		must(os.Stat(volume + "/000002.sst"))
		wantRepairable(t, s.dir, nil)
	}
}

func TestTheLeftoversOfAKilledWriterAreUpgraded(t *testing.T) {
	s := must(Open(backUp(t, "testdata/format2")))
	volume := s.path(historyDir, "000001.000000")
	for _, left := range []string{"00001.mem", "000003.sst", "000003.vlog"} {
		check(os.WriteFile(volume+"/"+left, nil, 0o600))
	}
	check(os.Truncate(volume+"/000003.vlog", 2*maxValue))
	for records := range uint64(2) {
		if v := wantSound(t, s); v.Records != 14+3*records || problems(s) != nil {
			t.Errorf("%+v, %v", v, problems(s))
		}
		runOnce(s, "a")
	}
}

func TestLosingEveryFileAtTheTopIsDamage(t *testing.T) {
	s := newStore(t)
	put(s, TableApprovals, "/a", "approved")
	put(s, TableApprovals, "/a", "revoked")
	check(dropEntries(s.dir, func(name string) bool { return !must(os.Stat(s.path(name))).IsDir() }))
	_, err := Open(s.dir)
	wantFault(t, err, effect.KindStorage, "damaged")
	wantRepairable(t, s.dir, nil)
	if value := must(s.Get(TableApprovals, "/a")); value != nil {
		t.Errorf("got %q", value)
	}
}
