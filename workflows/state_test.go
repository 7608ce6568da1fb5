package workflows_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/workflows"
)

func TestAFailedStepLeavesTheStateOfOtherTasks(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(marking + `local failed, done = false, 0
		parallel.map({ 1, 2, 3, 4 }, function(i)
		  step("feed", function()
		    local new = state.unseen("seen", { "id" .. i, "shared" })
		    while i == 1 and done < 3 do time.sleep("1ms") end
		    if i == 1 and not failed then failed = true error("once") end
		    for _ in ipairs(new) do mark("x") end
		    done = done + 1
		  end, { retry = { max = 1, delay = "1ms" } })
		end)`)
	p.ends("")(p.start())
	p.ends("")(p.start())
	p.wantMarks("xxxxx")
}

func TestOverlappingRunsTakeTurnsAtTheState(t *testing.T) {
	for name, set := range map[string]string{"at the end": `state.set("n", n)`, "at once": `state.set("n", n, { now = true })`} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			p.approve(`local n = state.get("n", 0) + 1 time.sleep("2ms") ` + set + ` return n`)
			var runs sync.WaitGroup
			for range 32 {
				runs.Go(func() {
					if _, err := p.start(); err != nil {
						t.Error(err)
					}
				})
			}
			if runs.Wait(); string(p.ends("")(p.start()).Outputs) != "33" {
				t.Error("a run's change was lost")
			}
		})
	}
}

func TestCommitsOfParallelTasksKeepTheirOrder(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(`local was, items = state.get("n", 0), {} for i = 1, 50 do items[i] = i end
		parallel.map(items, function() state.set("n", state.get("n", 0) + 1, { now = true }) end) return was`)
	if p.ends("")(p.start()); string(p.ends("")(p.start()).Outputs) != "50" {
		t.Error("a task's change was lost")
	}
}

func TestTheWaitForTheStateIsShownAndTimed(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(marking + `if fs.exists("marks") then step("s", function() state.get("n") end, { timeout = "50ms" }) end
		state.set("n", 1) mark("a") while not fs.exists("go") do time.sleep("5ms") end`)
	holding, ended := make(chan string, 1), make(chan error)
	go func() {
		var id string
		_, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{Observe: func(e guard.Event) {
			if e.Kind == guard.EventRunStarted {
				id = e.Key
			} else if e.Kind == guard.EventEffectEnded && e.Text == "write marks" {
				holding <- id
			}
		}})
		ended <- err
	}()
	holder, shown := <-holding, ""
	p.ends("timed out after 50ms, while it waited for run " + holder)(p.Run(t.Context(), "job.lua", workflows.RunOptions{Observe: func(e guard.Event) {
		if e.Kind == guard.EventNotice {
			shown = e.Text
		}
	}}))
	if p.write("go", ""); !strings.Contains(shown, "waiting for run "+holder) {
		t.Errorf("the wait was shown as %q", shown)
	}
	p.check(<-ended)
}

func TestAResumeWhoseStateHasChangedAsks(t *testing.T) {
	for name, c := range map[string]struct{ use, stop string }{
		"read":       {`state.set("n", state.get("n", 0) + 1)`, `changed the state under "n"`},
		"only set":   {`state.set("n", math.random())`, `changed the state under "n"`},
		"other keys": {`state.set("k" .. math.random(1e9), 1, { now = true })`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			p.approve(c.use + ` confirm("Go?")`)
			first, second := p.ends("Go?")(p.start()), p.ends("Go?")(p.start()) // a parked run has given up its turn
			older, newer := first, second
			if first.ID > second.ID { // the clock stands still, and only the newer one could be superseded
				older, newer = second, first
			}
			p.ends("")(p.resume(older, guard.Answers{Confirm: guard.Yes}))
			if p.ends(c.stop)(p.resume(newer, guard.Answers{Confirm: guard.Yes})); c.stop != "" {
				p.ends("")(p.resume(newer, guard.Answers{Confirm: guard.Yes, Stale: true}))
			}
		})
	}
}
