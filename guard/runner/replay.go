package runner

import (
	"bufio"
	"cmp"
	"encoding/gob"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/replay"
)

// remember adds an entry, with the result that a pointer leads to if there is one.
// An effect's is written out at once, and any other before the next change is made.
func (run *Run) remember(entry replay.Entry, result any) error {
	return run.withReplay(func(r *replay.Writer) error {
		err := r.Write(entry, result)
		if err == nil && (entry.Kind == replay.EntryEffect || entry.Kind == replay.EntryTimeout) {
			err = r.Flush()
		}
		return err
	})
}

func (run *Run) withReplay(use func(*replay.Writer) error) (err error) {
	if run.journal == nil || run.mode == replay.ModeDry {
		return nil
	}
	run.telling.Lock()
	defer run.telling.Unlock()
	r := &run.replay
	if r.File == nil {
		if r.File, err = run.journal.File(replay.FileName); err != nil {
			return run.Stop(effect.StorageFault(err))
		}
		r.Buffer = bufio.NewWriter(r.File)
		r.Encoder = gob.NewEncoder(r.Buffer)
	}
	for _, token := range run.Masker.Unsaved() {
		err = cmp.Or(err, r.Write(replay.Entry{Kind: replay.EntryMask, Token: &token}, nil))
	}
	if err := cmp.Or(err, use(r)); err != nil {
		return run.Stop(effect.StorageFault(err))
	}
	return nil
}

// flushReplay writes out what a change that is about to be made may depend on.
func (run *Run) flushReplay() error { return run.withReplay((*replay.Writer).Flush) }
