package runs

import (
	"iter"
	"strings"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
)

// Records yields the audit's records as they are stored. The query's Workflow
// may be a name or a file, and its Run a unique start or end of an id.
func Records(parts *engine.Parts, q stores.Query) iter.Seq2[stores.Record, error] {
	if src, ok := parts.File(q.Workflow); ok {
		q.Workflow = src.ID
	}
	if q.Run != "" {
		run, _, err := parts.Store.Run(q.Run)
		if err != nil {
			return func(yield func(stores.Record, error) bool) { yield(stores.Record{}, err) }
		}
		q.Run = run.ID
	}
	return parts.Store.Audit(q)
}

// Audit is Records, newest first, with one record for each step and
// effect: its outcome or, where none was recorded, its start.
func Audit(parts *engine.Parts, q stores.Query) iter.Seq2[stores.Record, error] {
	q.Oldest = false
	return func(yield func(stores.Record, error) bool) {
		run, ended := "", map[string]bool{}
		for record, err := range Records(parts, q) {
			if record.Run != run {
				run = record.Run
				clear(ended)
			}
			if record.Kind == stores.KindIntent || record.Kind == stores.KindStep && record.Status == stores.StatusRunning {
				if ended[record.Key] {
					continue
				}
			} else if record.Kind == stores.KindOutcome || record.Kind == stores.KindStep {
				ended[strings.Clone(record.Key)] = true
			}
			if !yield(record, err) {
				return
			}
		}
	}
}
