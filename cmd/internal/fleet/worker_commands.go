package fleet

import (
	"cmp"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
)

type keyCmd struct{}

func (keyCmd) Help() string {
	return "The key is made at its first use, in wfa's data folder. Example:\n\n\twfa-worker key"
}

func (keyCmd) Run(s *session) error {
	key, err := s.engine.Bundles().Key()
	if err != nil {
		return err
	}
	return s.report(key, key.String()+"\n")
}

type serveCmd struct {
	Trust       []approvals.Key `required:"" env:"WFA_TRUST" placeholder:"KEY" help:"An approver's key, from 'wfa-worker key'. Repeat it for more."`
	Queue       string          `default:"default" help:"The queue to take runs from."`
	Concurrency int             `default:"4" help:"How many runs may go at once."`
}

func (serveCmd) Help() string {
	return "Example:\n\n\twfa-worker serve --trust ed25519:… --queue browser --concurrency 2"
}

func (c *serveCmd) Run(s *session) error {
	s.console.Hurry() // no run waits for the reader of the log
	if c.Concurrency < 1 || c.Concurrency > 10_000 {
		return effect.Faultf(effect.KindUsage, "--concurrency must be from 1 to 10000")
	}
	name, err := s.engine.Bundles().Name()
	if err = cmp.Or(err, s.engine.Bundles().OutsideRun()); err != nil {
		return err
	}
	w := &server{client: s.cluster.Client, engine: s.engine, name: name, trusted: c.Trust, slots: make(chan struct{}, c.Concurrency), log: s.console.Sayf}
	return w.serve(s.ctx, c.Queue)
}
