package timetable

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
)

// Store keeps the timetables of all workflows, with their progress and their queued and failed events.
type Store struct {
	DB    *stores.Store
	Guard *runner.Guard
	Now   func() time.Time
	// Home is the user's home folder, for patterns that start with ~.
	Home string
}

// The stamps, which change when a daemon should look again.
const (
	StampTimetables = "timetables"
	StampAlerts     = "alerts"
)

// file names a file of the workflow at path, or for "" one that all workflows share.
func (ts *Store) file(path string, name ...string) string {
	return filepath.Join(ts.DB.Folder(stores.AreaSchedules, path), filepath.Join(name...))
}

// Stamp tells daemons to look again.
func (ts *Store) Stamp(name string) error {
	return withFolder(ts.file("", name), func(file string) error {
		return os.WriteFile(file, strconv.AppendInt(nil, time.Now().UnixNano(), 10), 0o600)
	})
}

// ReadStamp returns a text that changes with each call of [Store.Stamp].
func (ts *Store) ReadStamp(name string) string {
	data, _ := os.ReadFile(ts.file("", name)) // no stamp is a stamp too
	return string(data)
}

// withFolder calls write, making the file's folder if that is what it lacks.
func withFolder(file string, write func(file string) error) error {
	err := write(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), write(file))
	}
	if err != nil {
		return effect.Faultf(effect.KindStorage, "cannot keep the schedule's records: %v", err)
	}
	return nil
}

// writeDurably replaces a file durably.
func writeDurably(file string, data []byte) error {
	return withFolder(file, func(file string) error {
		if err := renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(filepath.Dir(file))); err != nil {
			return err
		}
		folder, err := os.Open(filepath.Dir(file))
		if err != nil {
			return err
		}
		defer folder.Close()
		return folder.Sync()
	})
}

func (ts *Store) approved(t *Timetable) bool { return ts.approvalID(t) != "" }

// approvalID tells the workflow's approval from any other, and is "" if it has none that seems to hold.
// Only a run can be sure, since that plans the workflow.
func (ts *Store) approvalID(t *Timetable) string {
	a, _ := ts.Guard.Approval(t.Path)
	if a == nil || !a.Stands(ts.Now()) {
		return ""
	}
	return fmt.Sprint(a.Seal, " ", a.At.UnixNano())
}

// Record audits something that happened to an entry.
func (ts *Store) Record(t *Timetable, e *Entry, status, summary string) error {
	actor := "wfa"
	if status != stores.StatusSkipped {
		actor = ts.Guard.Actor()
	}
	return ts.DB.Log(stores.Record{
		Time: ts.Now(), Kind: stores.KindSchedule, Workflow: t.Workflow, Path: t.Path, Actor: actor, Key: t.Name(e), Status: status, Summary: summary,
	})
}
