package workflows_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/schedules"
)

// settle waits until the files written so far count as having stopped growing, which goes by the real clock.
func settle() { time.Sleep(2100 * time.Millisecond) }

// tickJobs runs what is due and returns how many jobs that took, giving up at the limit.
func (p *post) tickJobs(limit int32) int32 {
	var jobs atomic.Int32
	ctx, stop := context.WithCancel(p.t.Context())
	defer stop()
	p.check(p.Tick(ctx, workflows.DaemonOptions{Job: func(path string, upTo time.Time) error {
		if jobs.Add(1) == limit {
			stop()
		}
		return p.RunDue(p.t.Context(), path, upTo, func(string) {})
	}}))
	return jobs.Load()
}

func TestAnEventWaitsQuietlyForASealThatHasGrown(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	const source = `workflow { on = { file = "inbox/*" }, sealed = { "lib" } }`
	p.write("lib/a", "")
	p.approve(source)
	p.write("lib/b", "")
	p.write("inbox/1", "")
	settle()
	if jobs := p.tickJobs(20); jobs != 1 {
		t.Fatalf("%d jobs for one blocked event", jobs)
	}
	p.wantHeard("team: job is blocked")
	p.approve(source)
	p.tickJobs(20)
	p.wantRuns(2)
	p.wantHeard("team: job has recovered")
}

func TestAnEventOutlastsWhatItsRunLacks(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.configure(func(config string) string {
		return config + fmt.Sprintf("[secrets]\napi = { file = %q }\n", filepath.Join(p.dir, "token"))
	})
	const source = `workflow { on = { file = "inbox/*" } } shell.run({ "true" }, { env = { KEY = secret("api") } }) fs.append("log", fs.read(inputs.file))`
	p.check(p.tryApprove(source, runner.Terms{MaxRuns: new(2)}))
	p.write("inbox/1", "one ")
	p.write("inbox/2", "two ")
	settle()
	if jobs := p.tickJobs(20); jobs != 1 {
		t.Fatalf("%d jobs for events that cannot run", jobs)
	}
	if alert := p.wantHeard("team: job failed")[0]; !strings.Contains(alert, "stays in the queue") || strings.Contains(alert, "wfa resume") {
		t.Errorf("the alert is %s", alert)
	}
	if _, err := p.Resume(t.Context(), "last", workflows.ResumeOptions{}); err == nil || !strings.Contains(err.Error(), "never started") {
		t.Errorf("a resume, which would handle the event twice: %v", err)
	}
	p.tick(time.Minute, 30)
	p.wantRuns(5) // after 0, 1, 3, 7 and 15 minutes
	p.wantHeard()
	p.write("token", "made-up-token")
	p.tick(time.Minute, 1)
	if log, _ := os.ReadFile(filepath.Join(p.dir, "log")); string(log) != "one two " {
		t.Errorf("ran %q", log)
	}
	p.wantHeard("team: job has recovered")
}

func TestAnEventOutlastsAChannelThatIsGone(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.approve(`workflow { on = { file = "inbox/*" } } notify.send("a file came", { to = "spare", title = "news" })`)
	p.configure(func(config string) string { return strings.Replace(config, "channels.spare", "channels.other", 1) })
	p.write("inbox/1", "")
	settle()
	p.tickJobs(20)
	p.wantHeard("team: job failed")
	p.configure(func(config string) string { return strings.Replace(config, "channels.other", "channels.spare", 1) })
	p.tick(time.Minute, 1)
	p.wantHeard("spare: news", "team: job has recovered")
}

func TestASealThatHasGrownShowsAsChanged(t *testing.T) {
	for name, source := range map[string]string{
		"a sealed folder":             `workflow { schedule = "hourly", sealed = { "lib" }, unsealed = { "lib/*.tmp" } }`,
		"a script that did not exist": `workflow { schedule = "hourly" } shell.run{ "sh", "lib/b" }`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, "2020-01-06T12:00:00Z", "")
			p.write("lib/a", "")
			p.approve(source)
			for _, step := range []struct {
				file string
				want approvals.State
			}{{"lib/c.tmp", approvals.StateApproved}, {"lib/b", approvals.StateChanged}} {
				p.write(step.file, "")
				list, err := p.Status().List()
				p.check(err)
				review, err := p.Review("job.lua", nil)
				p.check(err)
				if list[0].State != step.want || review.State != step.want {
					t.Errorf("with %s it is listed as %s, and a run finds it %s", step.file, list[0].State, review.State)
				}
			}
			p.wantState("needs approval")
		})
	}
}

func TestARunThatRewritesItsFileDoesNotStartAnother(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.approve(`workflow { on = { file = "inbox/*" } } fs.write(inputs.file, fs.read(inputs.file) .. "!")`)
	p.write("inbox/1", "")
	for range 2 {
		settle()
		p.tickJobs(20)
	}
	p.wantRuns(1)
}

func TestAFileInThePlaceOfOneThatARunRemovedIsNew(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.write("sender", "#!/bin/sh\necho next > inbox/1\n")
	p.approve(`workflow { on = { file = "inbox/*" } } fs.remove(inputs.file) shell.run{ "./sender" }`)
	p.write("inbox/1", "")
	for range 2 {
		settle()
		p.tickJobs(1)
	}
	p.wantRuns(2)
	p.wantHeard()
}

func TestABacklogOfFilesRunsEachOnce(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.approve(`workflow { on = { file = "inbox/*" } } fs.append("log", fs.read(inputs.file))`)
	const files = 70
	for i := range files {
		p.write(fmt.Sprintf("inbox/%03d", i), fmt.Sprintf("%03d ", i))
	}
	settle()
	p.tickJobs(2)
	p.check(os.Remove(filepath.Join(p.dir, "inbox/010")))
	p.tickJobs(2 * files)
	var want strings.Builder
	for i := range files {
		if i != 10 {
			fmt.Fprintf(&want, "%03d ", i)
		}
	}
	if log, _ := os.ReadFile(filepath.Join(p.dir, "log")); string(log) != want.String() {
		t.Errorf("ran %s", log)
	}
}

// serve starts a daemon that takes webhooks and whose jobs only wait, and returns a function that calls the webhook.
func (p *post) serve() (call func(body string) int) {
	ctx, stop := context.WithCancel(p.t.Context())
	address, done := make(chan string, 1), make(chan error)
	go func() {
		done <- p.Daemon(ctx, workflows.DaemonOptions{
			Listen: "127.0.0.1:0", Job: func(string, time.Time) error { <-ctx.Done(); return nil },
			Log: func(line string) {
				if rest, ok := strings.CutPrefix(line, "taking webhooks at "); ok {
					address <- strings.Replace(rest, "NAME", "job", 1)
				}
			},
		})
	}()
	p.t.Cleanup(func() { stop(); <-done })
	url := <-address
	return func(body string) int {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
		p.check(err)
		req.Header.Set("Authorization", "Bearer made-up-token")
		res, err := http.DefaultClient.Do(req)
		p.check(err)
		defer res.Body.Close()
		return res.StatusCode
	}
}

func (p *post) approveHook(secretFile string) {
	p.configure(func(config string) string {
		return config + fmt.Sprintf("[secrets]\nhook = { file = %q }\n", filepath.Join(p.dir, secretFile))
	})
	p.approve(`workflow { on = { webhook = { token_secret = "hook" } } } fs.append("log", #inputs.body .. " ")`)
}

func TestABodyThatIsNotTextDoesNotHoldTheQueue(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.write("token", "made-up-token")
	p.approveHook("token")
	call := p.serve()
	call("caf\xe9\x00")
	call("ok")
	jobs := p.tickJobs(20)
	if log, _ := os.ReadFile(filepath.Join(p.dir, "log")); jobs != 2 || string(log) != "5 2 " {
		t.Errorf("%d jobs wrote %q", jobs, log)
	}
}

func TestACallerIsAskedToRetryWhileTheSecretCannotBeRead(t *testing.T) {
	p := newPost(t, "2020-01-06T12:00:00Z", "")
	p.approveHook("missing")
	if status := p.serve()("ok"); status != http.StatusServiceUnavailable {
		t.Errorf("the answer is %d", status)
	}
}

func TestApprovalGrantsThePathsOfASchedulesInputs(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "")
	const source = `workflow { inputs = { file = { type = "path", default = "a/x" } } } fs.read(inputs.file)`
	p.write("b/x", "")
	p.write("job.lua", source)
	_, err := p.Schedules().Add("job.lua", schedules.Options{When: "hourly", Inputs: map[string]string{"file": "b/x"}, Agree: agree})
	p.check(err)
	p.check(p.tryApprove(source, runner.Terms{}))
	p.tick(time.Hour, 1)
	p.wantRuns(1)
	p.wantHeard()
}

func TestTheHeadersZoneIsTheScripts(t *testing.T) {
	p := newPost(t, "2027-01-04T20:00:00Z", "")
	p.approve(`workflow { schedule = "daily at 6am", timezone = "Asia/Tokyo", notify = { success = "team" } }
		return os.date("%F %H") .. " " .. time.format(time.start_of(time.now(), "day")) .. " " .. os.date("!%d")`)
	p.tick(time.Hour, 1)
	contains(t, p.wantHeard("team: job succeeded")[0], "2027-01-05 06 2027-01-05T00:00:00+09:00 04")
}
