package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/workflow-automator/wfa/cmd/internal/term"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows"
)

type schedulerFlags struct {
	MaxJobs uint `placeholder:"N" help:"How many jobs may run at once; 16 by default."`
}

// options has each job run by this program in a process of its own, which no signal to the scheduler reaches.
func (f schedulerFlags) options(s *session, engine *workflows.Engine) (workflows.DaemonOptions, error) {
	s.console.Hurry() // no schedule waits for the reader of the log
	self, err := os.Executable()
	return workflows.DaemonOptions{
		MaxJobs: int(f.MaxJobs), Log: s.log,
		Job: func(path string, upTo time.Time) error {
			job := exec.Command(self, "schedule", "job", path, strconv.FormatInt(upTo.UnixNano(), 10))
			job.Stdout, job.Stderr, job.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: true}
			if err := engine.RunJobProcess(job); err != nil {
				return fmt.Errorf("the job of %s: %w", path, err)
			}
			return nil
		},
	}, err
}

// longestLine is where a line of the log is cut. The run has the rest.
const longestLine = 2000

func (s *session) log(line string) {
	s.console.Say(term.Clock(time.Now()) + "  " + term.Cut(term.Line(effect.Clip(line)), longestLine) + "\n")
}

type daemonCmd struct {
	schedulerFlags
	Listen string `placeholder:"ADDR" help:"Where to take webhooks; 127.0.0.1:8787 by default."`
	UI     bool   `name:"ui" help:"Also serve the dashboard, as wfa ui does."`
}

func (daemonCmd) Help() string {
	return "On SIGTERM or Ctrl-C it lets running jobs finish.\n\nExample:\n\n\twfa daemon --max-jobs 4"
}

func (c *daemonCmd) Run(s *session, engine *workflows.Engine) error {
	o, err := c.options(s, engine)
	if o.Listen = c.Listen; err != nil {
		return err
	}
	if c.UI {
		return new(uiCmd).beside(s, engine, func(ctx context.Context) error { return engine.Daemon(ctx, o) })
	}
	// Jobs have processes of their own, and a second thread would only add to the cost of each wake.
	runtime.GOMAXPROCS(1)
	return engine.Daemon(s.ctx, o)
}

type tickCmd struct{ schedulerFlags }

func (tickCmd) Help() string { return "Example, in a crontab:\n\n\t* * * * * wfa schedule tick" }

func (c *tickCmd) Run(s *session, engine *workflows.Engine) error {
	o, err := c.options(s, engine)
	if err != nil {
		return err
	}
	return engine.Tick(s.ctx, o)
}

// jobCmd is the process in which a scheduler runs one job. What the script prints goes to the run's log alone.
type jobCmd struct {
	Path string `arg:""`
	UpTo int64  `arg:""`
}

func (c *jobCmd) Run(s *session) (err error) {
	s.console.Hurry()
	if s.engine, err = workflows.Open(s.dedicate(workflows.Options{Dir: "/"})); err != nil {
		return err
	}
	return s.engine.RunDue(s.ctx, c.Path, time.Unix(0, c.UpTo), s.log)
}
