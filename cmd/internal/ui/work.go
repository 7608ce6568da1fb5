package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
)

// patience is how long a question waits for its answer.
const patience = 30 * time.Minute

const (
	verbRun    = "run"
	verbResume = "resume"
	verbRetry  = "retry"
	verbUndo   = "undo"
)

// order is the first line that a child reads. Its Subject is a workflow's path or a run's id.
type order struct {
	Verb, Subject string
	Inputs        map[string]any
	Confirm       guard.Answer
	// Shown and Terms are as in [workflows.RunOptions].
	Shown string
	Terms *runner.Terms
	// PATH, if set, stands in for the dashboard's.
	PATH string
}

// reply is each further line that a child reads.
type reply struct {
	Ask    string
	Answer guard.Answer
}

// news is a line that a child writes: its run has started, it asks something, or it has ended.
type news struct {
	Run   string
	Ask   *ask
	Ended bool
	Fault *effect.Fault
}

// ask is a question with all that a person must see of it. An answer counts only for its ID.
type ask struct {
	ID string
	guard.Question
	Plan        *plans.Plan
	Allowed     policy.Grants
	Permissions []string
	Reversals   []runner.Reversal
	// Lasts and MaxRuns are the terms of the approval that a yes leads to, if it leads to one.
	Lasts   time.Duration
	MaxRuns int
	// Job is filled in by the server.
	Job string
}

// worker is a child's end of the line to the server.
type worker struct {
	mu      sync.Mutex
	out     *json.Encoder
	replies chan reply
}

// Work carries out one order from the dashboard, and puts the guard's questions to it.
func Work(ctx context.Context, in io.Reader, out io.Writer) error {
	w, lines := &worker{out: json.NewEncoder(out), replies: make(chan reply)}, json.NewDecoder(in)
	var o order
	if err := lines.Decode(&o); err != nil {
		return effect.Faultf(effect.KindUsage, "only the dashboard starts this command")
	}
	go func() {
		defer close(w.replies)
		for r := (reply{}); lines.Decode(&r) == nil; r = (reply{}) {
			w.replies <- r
		}
	}()
	end := news{Ended: true}
	run, err := w.carryOut(ctx, o)
	if run != nil {
		end.Run = run.ID
	}
	if err != nil {
		end.Fault = effect.AsFault(err, effect.KindStorage)
	}
	w.tell(end)
	return nil
}

func (w *worker) carryOut(ctx context.Context, o order) (*workflows.Run, error) {
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	engine, err := workflows.Open(workflows.Options{Approver: w, Dedicated: true, Environ: append(environ, "PATH="+cmp.Or(o.PATH, os.Getenv("PATH")))})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	observe := func(e guard.Event) {
		if e.Kind == guard.EventRunStarted {
			w.tell(news{Run: e.Key})
		}
	}
	follow := workflows.ResumeOptions{Observe: observe, Answers: guard.Answers{Confirm: o.Confirm}, Latest: true}
	switch o.Verb {
	case verbResume:
		return engine.Resume(ctx, o.Subject, follow)
	case verbRetry:
		return engine.Retry(ctx, o.Subject, workflows.RetryOptions{Latest: true, Observe: observe})
	case verbUndo:
		return engine.Undo(ctx, o.Subject, workflows.UndoOptions{ResumeOptions: follow, Agree: func(list []runner.Reversal) error {
			answer, err := w.put(ctx, &ask{Reversals: list, Question: guard.Question{Prompt: "Undo this run?", Choices: []guard.Answer{guard.Yes, guard.No}}})
			if answer != guard.Yes {
				return cmp.Or[error](err, effect.Faultf(effect.KindDeclined, "nothing was changed"))
			}
			return nil
		}})
	}
	return engine.Run(ctx, o.Subject, workflows.RunOptions{Inputs: o.Inputs, Shown: o.Shown, Terms: o.Terms, Observe: observe})
}

// StartsRunsByHand implements [guard.Operator]: a person has pressed the button.
func (*worker) StartsRunsByHand() {}

// Ask implements [guard.Approver].
func (w *worker) Ask(ctx context.Context, q guard.Question) (guard.Answer, error) {
	a := &ask{Question: q}
	if r := q.Review; r != nil {
		a.Plan, a.Allowed, a.Permissions = r.Plan, r.Grants, r.PermissionDiff()
		if r.State != approvals.StateApproved && r.State != approvals.StateSupervised {
			a.Lasts, a.MaxRuns = r.TTL, r.MaxRuns
		}
	}
	return w.put(ctx, a)
}

func (w *worker) put(ctx context.Context, a *ask) (guard.Answer, error) {
	a.ID = rand.Text()
	w.tell(news{Ask: a})
	for timeout := time.After(patience); ; {
		select {
		case <-ctx.Done():
			return guard.No, context.Cause(ctx)
		case <-timeout:
		case r, open := <-w.replies:
			if r.Ask == a.ID {
				return r.Answer, nil
			} else if open {
				continue
			}
		}
		return guard.No, effect.Faultf(effect.KindWaiting, "nobody answered in the dashboard: %s", a.Prompt).Hintf("resume the run to be asked again")
	}
}

func (w *worker) tell(n news) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.out.Encode(n) // the run goes on without the dashboard
}
