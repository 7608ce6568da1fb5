package workflows_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
)

const monitored = "[alerts]\nheartbeat_url = 'SERVER/ping/check'"

// beats returns what the monitor has heard since the last call: "up" or "down" for each request.
func (p *post) beats() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var beats []string
	for _, heard := range p.heard {
		path, _, _ := strings.Cut(heard, ":")
		if beat := map[string]string{"ping/check": "up", "ping/check/fail": "down"}[path]; beat != "" {
			beats = append(beats, beat)
		}
	}
	p.heard = nil
	return strings.Join(beats, " ")
}

func (p *post) wantBeat(after time.Duration, want string) {
	p.t.Helper()
	p.tick(after, 1)
	if got := p.beats(); got != want {
		p.t.Fatalf("the monitor heard %q, want %q", got, want)
	}
}

func TestTheHeartbeatFailsWhileAWorkflowCannotRun(t *testing.T) {
	const source = `workflow { schedule = "daily at 3:00" } fs.write("copy", "x")`
	approve := func(p *post) { p.approve(source) }
	for name, c := range map[string]struct{ block, mend func(*post) }{
		"edited":       {func(p *post) { p.write("job.lua", source+" print(1)") }, func(p *post) { p.write("job.lua", source) }},
		"syntax error": {func(p *post) { p.write("job.lua", "(") }, approve},
		"file gone":    {func(p *post) { p.check(os.Remove(filepath.Join(p.dir, "job.lua"))) }, approve},
		"expired":      {func(p *post) { p.check(p.tryApprove(source, runner.Terms{TTL: time.Second})) }, approve},
		"revoked":      {func(p *post) { _, err := p.Revoke("job.lua"); p.check(err) }, approve},
		"used up": {func(p *post) {
			p.check(p.tryApprove(source, runner.Terms{MaxRuns: new(1)}))
			_, err := p.Run(p.t.Context(), "job.lua", workflows.RunOptions{})
			p.check(err)
		}, approve},
		"supervised": {
			func(p *post) { _, err := p.Supervise("job.lua", true); p.check(err) },
			func(p *post) { _, err := p.Supervise("job.lua", false); p.check(err) },
		},
		"paused after an edit": {
			func(p *post) { p.write("job.lua", source+" print(1)") },
			func(p *post) { _, err := p.Schedules().Pause("job.lua"); p.check(err) },
		},
		"a trigger": {func(p *post) {
			p.approve(`workflow { on = { file = "*.csv" } } print(inputs.file)`)
			p.write("job.lua", "print(1)")
		}, approve},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, "2027-01-04T12:00:00Z", monitored)
			approve(p)
			p.wantBeat(time.Minute, "up")
			c.block(p)
			p.wantBeat(time.Minute, "down") // long before the slot
			p.wantBeat(24*time.Hour, "down")
			c.mend(p)
			p.wantBeat(time.Minute, "up")
		})
	}
}

func TestTheHeartbeatFailsWhileAParkedRunHoldsASchedule(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:30Z", monitored)
	p.write("program", "true")
	const source = `workflow { schedule = "0 * * * *", allowed_commands = { "false" } } shell.run{ fs.read("program") }`
	p.approve(source)
	p.wantBeat(time.Hour, "down")
	p.approve(source)
	p.wantBeat(time.Minute, "up")
}

func TestAQuestionFailsTheHeartbeatOnlyOnceItHoldsASlot(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:30Z", monitored)
	p.approve(`workflow { schedule = "0 * * * *" } confirm("Go on?")`)
	p.wantBeat(time.Hour, "up")
	p.wantBeat(time.Hour, "down")
}

func TestTheHeartbeatTellsAMissingProgramFromAFailedRun(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:30Z", monitored)
	p.Engine = p.open(filepath.Join(p.dir, "bin"))
	p.write("bin/backup", "#!/bin/sh\nexit 1\n")
	p.approve(`workflow { schedule = "0 * * * *" } shell.run{ "backup" }`)
	p.wantBeat(time.Hour, "up")
	p.check(os.Rename(filepath.Join(p.dir, "bin"), filepath.Join(p.dir, "gone")))
	p.wantBeat(time.Hour, "down")
	p.check(os.Rename(filepath.Join(p.dir, "gone"), filepath.Join(p.dir, "bin")))
	p.wantBeat(time.Minute, "up")
}

func TestTheHeartbeatFailsWhenJobsCannotStartOrTheirProgressIsDamaged(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:30Z", monitored)
	p.approve(`workflow { schedule = "0 * * * *" } print(1)`)
	p.set("2027-01-04T13:00:30Z")
	var log []string
	err := p.Tick(t.Context(), workflows.DaemonOptions{
		Job: func(string, time.Time) error { return errors.New("no such program") },
		Log: func(line string) { log = append(log, line) },
	})
	if got := p.beats(); err == nil || got != "down" || !slices.Contains(log, "the heartbeat signals failure: job cannot run: no such program") {
		t.Fatalf("the monitor heard %q after %v, and the log is %q", got, err, log)
	}
	p.wantBeat(time.Minute, "up")

	cursors, _ := filepath.Glob(filepath.Join(p.home, "data/schedules/*/cursor"))
	p.check(os.WriteFile(cursors[0], []byte("{"), 0o600))
	p.wantBeat(time.Minute, "down")
}

func TestAnUnknownMonitorHearsNothingOfAFailure(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", "[alerts]\nheartbeat_url = 'SERVER/alive'")
	p.approve(`workflow { schedule = "daily at 3:00" }`)
	p.write("job.lua", "print(1)")
	p.tick(time.Minute, 1)
	p.wantHeard()
}

// firstBeat runs a daemon until the monitor has heard from it.
func (p *post) firstBeat(listen string) string {
	ctx, stop := context.WithTimeout(p.t.Context(), time.Minute)
	defer stop()
	heard := make(chan string, 1)
	go func() {
		defer stop()
		got := ""
		for ; got == "" && ctx.Err() == nil; got = p.beats() {
			time.Sleep(10 * time.Millisecond)
		}
		heard <- got
	}()
	p.check(p.Daemon(ctx, workflows.DaemonOptions{Listen: listen}))
	return <-heard
}

func TestTheHeartbeatFailsWhenWebhooksCannotBeTaken(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:00Z", monitored+"\n[secrets]\nhook = { env = 'PATH' }\nlost = { env = 'UNSET' }")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	p.check(err)
	defer taken.Close()
	p.approve(`workflow { on = { webhook = { token_secret = "hook" } } }`)
	p.wantBeat(time.Minute, "down") // a tick takes none
	got := []string{p.firstBeat("127.0.0.1:0"), p.firstBeat(taken.Addr().String())}
	p.approve(`workflow { on = { webhook = { token_secret = "lost" } } }`)
	if got = append(got, p.firstBeat("127.0.0.1:0")); !slices.Equal(got, []string{"up", "down", "down"}) {
		t.Errorf("the monitor heard %q", got)
	}
}
