package workflows_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// withStuckEffect gives the engine a module whose effect ignores its context until the result is closed.
func (p *post) withStuckEffect() chan struct{} {
	release := make(chan struct{})
	stuck := luart.Declare("restart", luart.Doc{Help: "Hangs."}, func(ctx context.Context, a restartArgs) (string, error) {
		return guard.Do(ctx, a, func(context.Context, *guard.Handles) (string, error) {
			<-release
			return "", nil
		})
	})
	engine, err := workflows.Open(workflows.Options{Home: p.home, Dir: p.dir, Modules: []luart.Module{{Name: "service", Funcs: []luart.Func{stuck}}}})
	p.check(err)
	p.t.Cleanup(func() { engine.Close() })
	p.Engine = engine
	return release
}

func TestAStuckRunEndsAtItsLimitAndChangesNothingLater(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	release := p.withStuckEffect()
	p.approve(`workflow { timeout = "1s", on_failure = "undo" } fs.write("before", "x") service.restart("web") fs.write("after", "x")`)
	run, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{})
	if err == nil || run.Error.Kind != effect.KindTimeout || !strings.Contains(run.Error.Hint, "wfa undo "+run.ID) {
		t.Fatalf("the run ended with %#v", err)
	}
	contains(t, p.wantHeard("team: job timed out")[0], "the run took longer than 1s", "ended by force")
	close(release)
	time.Sleep(200 * time.Millisecond) // for the script to wake
	_, before := os.Stat(filepath.Join(p.dir, "before"))
	if _, after := os.Stat(filepath.Join(p.dir, "after")); before != nil || after == nil {
		t.Errorf("the script went on, or undid, after its run had ended: %v, %v", before, after)
	}
	if _, err := p.Resume(t.Context(), run.ID, workflows.ResumeOptions{}); err == nil || effect.AsFault(err, "").Kind != effect.KindWaiting {
		t.Errorf("the resume did not ask whether the effect happened: %v", err)
	}
}

func TestAStuckRunCanBeCancelled(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	defer close(p.withStuckEffect())
	p.approve(`service.restart("web")`)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Second, cancel)
	if run, _ := p.Run(ctx, "job.lua", workflows.RunOptions{}); run.Status != stores.StatusCancelled {
		t.Errorf("the run is %s", run.Status)
	}
}
