package workflows

import (
	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows/internal/session"
)

// Session is a REPL without its terminal: one Lua state whose entries each pass
// the guard and, if they have a step or an effect, are recorded as a run. The
// literals of an entry are granted if there is an approver, and nothing is otherwise.
type Session = session.Session

// SessionOptions set up a [Session].
type SessionOptions struct {
	// Workflow is the file or name of one whose steps are to be tried, with its header in force.
	Workflow string
	Inputs   map[string]any
	// Approver stands in for the engine's.
	Approver guard.Approver
	// Observe is told of each entry's progress.
	Observe func(guard.Event)
}

// NewSession starts a session, which the caller closes.
func (e *Engine) NewSession(o SessionOptions) (*Session, error) {
	return session.New(session.Config{
		Parts: e.parts, Options: runner.Options{Approver: e.parts.ApproverOr(o.Approver), Observe: o.Observe}, Workflow: o.Workflow, Inputs: o.Inputs,
	})
}
