// Package learn reviews each day's runs and an agent's logs for lessons, and
// promotes those that stay corrected to the agent's standing instructions.
//
// A model only reads an agent's logs and words their rules, which wait for a person
// to accept them. Counts, dates and classes follow from the records.
// Every step can be repeated, so a review that was killed is simply
// run again. Of wfa the package imports engine, schedules, timetable, runlog, scan, fs, guard and stores.
package learn

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
	"github.com/workflow-automator/wfa/workflows/internal/scan"
)

// learner reviews for one workspace. Its methods need the context of a run that holds the workspace's grants.
type learner struct {
	parts *engine.Parts
	// name is that of the built-in job.
	name      string
	Store     *stores.Store
	Workspace workspace
	// Now gives the time in the person's zone.
	Now func() time.Time
	// Scanner is called only when there is text to mask or scan, since making one reads secrets.
	Scanner func() *scan.Scanner
	// Ask decodes the model's answer, which fits the JSON Schema. It is nil if no model is set up.
	Ask func(ctx context.Context, system, prompt, schema string, answer any) error
	// Send is nil if there is no default channel.
	Send func(ctx context.Context, title, text string) error
}

func (l *learner) today() Date { return dateOf(l.Now()) }

// session is a learner that has the records to itself.
type session struct {
	*learner
	*records
	// own is the workspace's book.
	own *book
}

// alone waits for any other review to end, and then does the work.
func (l *learner) alone(ctx context.Context, work func(*session) error) error {
	folder := l.Store.Folder(stores.AreaSchedules, "")
	lock := flock.New(filepath.Join(folder, "learning"))
	defer lock.Close()
	err := os.MkdirAll(folder, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return effect.Faultf(effect.KindStorage, "cannot lock the learning records: %v", err)
	}
	r, err := load(l.Store, l.today())
	if err != nil {
		return err
	}
	return work(&session{l, r, r.workspaceBook(l.Workspace.Dir)})
}
