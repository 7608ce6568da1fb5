package cli

import (
	"github.com/workflow-automator/wfa/cmd/internal/term"
	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
)

// followFlags are those of the commands that run a script again on an earlier run's results.
type followFlags struct {
	ID string `arg:"" name:"run" help:"A run's id, or a unique start or end of it."`
	inputFlags
	DoubtFlags
	Again    bool   `help:"Let a finished change happen a second time, where its page or its secret result is needed and gone."`
	Seal     string `placeholder:"HASH" help:"Go on without an approval, if this is the seal that 'wfa plan' shows."`
	Headless bool   `help:"Ask nothing, as when there is no terminal."`
	Headed   bool   `help:"Show the browser's window."`
	watching
}

func (c *followFlags) options() workflows.ResumeOptions {
	answers := c.DoubtFlags.Answers()
	answers.Again = c.Again
	return workflows.ResumeOptions{
		Answers: answers,
		Inputs:  c.inputs, Seal: c.Seal, Headless: c.Headless, Headed: c.Headed,
	}
}

type resumeCmd struct {
	followFlags
	ConfirmFlags
	Force bool `help:"Resume it although it was dismissed or answered, a later run has superseded it, or its request has expired."`
}

func (resumeCmd) Help() string {
	return "What the run finished does not happen again. Examples:\n\n\twfa resume k3x9\n\twfa resume k3x9 --yes\n\twfa resume k3x9 --happened 1 --repeat all"
}

func (c *resumeCmd) Run(s *session) error {
	o := c.options()
	o.Stale, o.Confirm = c.Force, c.Answer()
	if _, err := c.open(s); err != nil {
		return err
	}
	return c.resume(s, c.ID, o)
}

func (c watching) resume(s *session, id string, o workflows.ResumeOptions) error {
	return c.watch(s, func(observe func(guard.Event)) (*workflows.Run, error) {
		o.Observe = observe
		return s.engine.Resume(s.ctx, id, o)
	})
}

type undoCmd struct {
	followFlags
	Yes   bool `short:"y" help:"Do not ask."`
	Force bool `help:"Also remove and overwrite files that may be the last copy of something."`
}

func (undoCmd) Help() string {
	return "It shows what it will do, and asks first. Example:\n\n\twfa undo k3x9"
}

func (c *undoCmd) Run(s *session) error {
	o := c.options()
	o.Discard = c.Force
	engine, err := c.open(s)
	if err != nil {
		return err
	}
	agree := func(list []runner.Reversal) error {
		s.console.Say(s.console.Err.Reversals(list, "Will", "Cannot") + "\n")
		return s.confirm("undo run "+c.ID, c.Yes)
	}
	return c.watch(s, func(observe func(guard.Event)) (*workflows.Run, error) {
		o.Observe = observe
		run, err := engine.Undo(s.ctx, c.ID, workflows.UndoOptions{ResumeOptions: o, Agree: agree})
		if run == nil && err == nil {
			s.console.Sayf("run %s has left nothing to undo", c.ID)
			err = c.report(s, nil, func(term.Screen) string { return "" })
		}
		return run, err
	})
}
