package workflows_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// blocked is a Stdout that takes nothing until it is closed, as a call that ignores its context would.
type blocked chan struct{}

func (b blocked) Write(data []byte) (int, error) {
	<-b
	return len(data), nil
}

func (p *post) block() blocked {
	stdout := make(blocked)
	engine, err := workflows.Open(workflows.Options{Home: p.home, Dir: p.dir, Stdout: stdout})
	p.check(err)
	p.t.Cleanup(func() { engine.Close() })
	p.Engine = engine
	return stdout
}

func TestAStuckRunEndsAtItsLimitAndChangesNothingLater(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	stdout := p.block()
	p.approve(`workflow { timeout = "1s", on_failure = "undo" } fs.write("before", "x") print("stuck") fs.write("after", "x")`)
	run, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{})
	if err == nil || run.Error.Kind != effect.KindTimeout || !strings.Contains(run.Error.Hint, "wfa undo "+run.ID) {
		t.Fatalf("the run ended with %#v", err)
	}
	contains(t, p.wantHeard("team: job timed out")[0], "the run took longer than 1s", "ended by force")
	close(stdout)
	time.Sleep(200 * time.Millisecond) // for the script to wake
	_, before := os.Stat(filepath.Join(p.dir, "before"))
	if _, after := os.Stat(filepath.Join(p.dir, "after")); before != nil || after == nil {
		t.Errorf("the script went on, or undid, after its run had ended: %v, %v", before, after)
	}
	if _, err := p.Resume(t.Context(), run.ID, workflows.ResumeOptions{}); err != nil {
		t.Errorf("the resume ended with %v", err)
	}
}

func TestAStuckRunCanBeCancelled(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	defer close(p.block())
	p.approve(`print("stuck")`)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Second, cancel)
	if run, _ := p.Run(ctx, "job.lua", workflows.RunOptions{}); run.Status != stores.StatusCancelled {
		t.Errorf("the run is %s", run.Status)
	}
}
