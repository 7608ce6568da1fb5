package runlog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/runlog"
)

// build returns the log of a run with these records.
func build(status, report string, records ...stores.Record) *runlog.Log {
	log := runlog.New()
	for _, r := range records {
		log.Add(r)
	}
	log.Report = json.RawMessage(report)
	log.Settle(status)
	return log
}

func step(name, status, detail string) stores.Record {
	return stores.Record{Kind: stores.KindStep, Key: name, Step: name, Status: status, Detail: []byte(detail)}
}

func call(kind stores.Kind, key, status, detail string) stores.Record {
	return stores.Record{Kind: kind, Key: key, Call: "confirm", Summary: "call " + key, Status: status, Detail: []byte(detail)}
}

func wantSteps(t *testing.T, log *runlog.Log, want string) {
	t.Helper()
	var got []string
	for _, s := range log.Steps {
		got = append(got, fmt.Sprint(s.Name, " ", s.Status, " ", len(s.Effects)))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the steps are %q, want %s", got, want)
	}
}

func TestOnlyOuterStepsAndLoneEffectsAreCounted(t *testing.T) {
	log := build("failed", "",
		step("A", "running", ""), step("inner", "success", `{"within":"A"}`),
		call(stores.KindIntent, "A/1", "running", `{"within":"A"}`), call(stores.KindOutcome, "A/1", "success", `{"within":"A"}`), step("A", "success", ""),
		step("B", "skipped", ""), call(stores.KindReplay, "1", "success", ""), call(stores.KindOutcome, "2", "failed", ""))
	wantSteps(t, log, "A success 1, inner success 0, B skipped 0, call 1 success 1, call 2 failed 1")
	if s := log.Summary; s.Passed != 2 || s.Failed != 1 || s.Skipped != 1 || s.Replayed != 1 || s.StepsExecuted != 3 {
		t.Errorf("%+v", s)
	}
	if log.Error = effect.Faultf(effect.KindDeclined, "no"); !log.AnsweredNo() {
		t.Error("the no to a confirm was not noticed")
	}
	log.Mask(strings.NewReplacer("call", "[secret]").Replace)
	if text, _ := json.Marshal(log); strings.Contains(string(text), "call ") {
		t.Errorf("masking left it in %s", text)
	}
}

func TestWhatNeverEndedTakesTheStatusOfItsRun(t *testing.T) {
	log := build("interrupted", "", step("A", "running", ""), call(stores.KindIntent, "A/1", "running", `{"within":"A"}`))
	wantSteps(t, log, "A interrupted 1")
	if log.Steps[0].Effects[0].Status != "interrupted" || log.Error.Kind != effect.KindInterrupted || !log.Undoable() {
		t.Errorf("%+v", log)
	}
}

func TestTheChangesOfAFileAddUp(t *testing.T) {
	for changes, want := range map[string]string{"created changed": "created", "changed removed": "removed", "removed created": "changed"} {
		log := runlog.New()
		for change := range strings.FieldsSeq(changes) {
			log.Add(call(stores.KindOutcome, change, "success", `{"files":[{"path":"a","change":"`+change+`"}]}`))
		}
		if files := log.Summary.Files; len(files) != 1 || files[0].Change != want {
			t.Errorf("%s: %v", changes, files)
		}
	}
}

func TestAReportGivesTheStepsTheirOrder(t *testing.T) {
	log := build("failed", `{"steps":[{"name":"pick","status":"skipped"},{"name":"get"}],"outputs":1}`, step("get", "failed", ""))
	if wantSteps(t, log, "pick skipped 0, get failed 0"); string(log.Outputs) != "1" {
		t.Errorf("the outputs are %s", log.Outputs)
	}
}

func TestAnAbortedRunIsStoredAsItWasLogged(t *testing.T) {
	store, err := stores.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	g := runner.New(store, runner.Settings{Now: func() time.Time { return now }})
	live := runlog.Abort(g, "job", "/flows/job.lua", runner.Options{}, effect.Faultf(effect.KindSyntax, "it is broken"))
	head, records, err := store.Run(live.ID)
	stored := build(head.Status, "", records...)
	if err != nil || stored.Status != "failed" || stored.Error.Message != live.Error.Message || !stored.StartedAt.Equal(now) || stored.Resumable() {
		t.Errorf("%+v, %v", stored, err)
	}
}

func TestTheEndOfTheOutputIsValidText(t *testing.T) {
	log := &runlog.Log{OutputFile: filepath.Join(t.TempDir(), "output")}
	if err := os.WriteFile(log.OutputFile, []byte("café ok"), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, cut := log.LastOutput(4); text != "\uFFFD ok" || !cut {
		t.Errorf("%q, %v", text, cut)
	}
}
