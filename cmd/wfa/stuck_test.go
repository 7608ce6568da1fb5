package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// alerted returns a home whose default channel hands over each message.
func alerted(t *testing.T) (home string, messages <-chan string) {
	t.Helper()
	heard := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Title, Text string }
		_ = json.NewDecoder(r.Body).Decode(&message)
		heard <- message.Title + "\n" + message.Text
	}))
	t.Cleanup(server.Close)
	home = t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config.toml"), fmt.Appendf(nil, "[channels.team]\ntype = 'webhook'\nurl = %q", server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return home, heard
}

func awaitMessage(t *testing.T, messages <-chan string, start string) {
	t.Helper()
	select {
	case message := <-messages:
		if !strings.HasPrefix(message, start) {
			t.Fatalf("the message is %q, want %q", message, start)
		}
	case <-time.After(time.Minute):
		t.Fatalf("no message %q came", start)
	}
}

// started starts a command, which is killed if it is still there after a minute or at the test's end.
func started(t *testing.T, command *exec.Cmd) *exec.Cmd {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() })
	t.Cleanup(func() { timer.Reset(0) })
	return command
}

// unread returns the writing end of a pipe or terminal that nobody reads.
func unread(t *testing.T, open func() (*os.File, *os.File, error)) *os.File {
	t.Helper()
	r, w, err := open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return w
}

// firstRun returns the status and the error of the oldest run.
func (p place) firstRun() (id, outcome string) {
	var runs []struct{ ID, Status, Error string }
	p.json(&runs, "runs", "--limit", "0")
	run := runs[len(runs)-1]
	return run.ID, run.Status + ": " + run.Error
}

func TestARunEndsThoughNobodyReadsIt(t *testing.T) {
	t.Parallel()
	const prints, floods = `while true do print(("x"):rep(1000)) end`, `shell.run{ "yes" }`
	for name, c := range map[string]struct {
		source, timeout string
		open            func() (*os.File, *os.File, error)
	}{
		"print to a pipe": {prints, "1s", os.Pipe}, "a program to a pipe": {floods, "1s", os.Pipe},
		"print to a terminal": {prints, "1s", pty.Open}, "SIGTERM": {`while true do print(1) end`, "1h", os.Pipe},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := approved(t, t.TempDir(), fmt.Sprintf(`workflow { timeout = %q } fs.append("marks", "x\n") %s`, c.timeout, c.source))
			run := p.command("run", "job.lua", "-v")
			run.Stdout, run.Stderr = unread(t, c.open), unread(t, c.open)
			started(t, run)
			code, want := 1, "the run took longer than 1s"
			if name == "SIGTERM" {
				p.awaitMarks(1)
				time.Sleep(300 * time.Millisecond) // for the pipe to fill
				_ = run.Process.Signal(syscall.SIGTERM)
				code, want = 130, "interrupted by a signal"
			}
			got := codeOf(run.Wait())
			if _, outcome := p.firstRun(); got != code || !strings.Contains(outcome, want) {
				t.Errorf("exit code %d, and the run is %s", got, outcome)
			}
		})
	}
}

func TestASlowReaderGetsAllThatIsPrinted(t *testing.T) {
	t.Parallel()
	p := approved(t, t.TempDir(), `for i = 1, 300 do print(("x"):rep(999)) end`)
	run := p.command("run", "job.lua")
	run.Path, run.Args = "/bin/sh", []string{"sh", "-c", "wfa run job.lua -q | (sleep 5; wc -c)"}
	if out, err := run.Output(); strings.TrimSpace(string(out)) != "300000" {
		t.Errorf("%s bytes arrived: %v", out, err)
	}
}

// freezes stops its own process once, and leaves a program that has left its parent and its session.
const freezes = `
	if fs.exists("marks") then return fs.append("marks", "again\n") end
	shell.run("(sleep 600 >/dev/null 2>&1 & echo $! >> marks)")
	shell.run("echo $PPID >> marks; kill -STOP $PPID; sleep 600")`

// wantKilled checks that the run of freezes has timed out, and that nothing of it is left.
func (p place) wantKilled() {
	p.t.Helper()
	if _, outcome := p.firstRun(); !strings.HasPrefix(outcome, "failed: the run took longer than 2s") {
		p.t.Errorf("the run is %s", outcome)
	}
	for _, pid := range p.lines()[:2] {
		if state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output(); len(state) > 0 && !strings.Contains(string(state), "Z") {
			n, _ := strconv.Atoi(pid)
			_ = syscall.Kill(n, syscall.SIGKILL)
			p.t.Errorf("process %s is left", pid)
		}
	}
}

func TestAFrozenJobIsKilledAndItsScheduleGoesOn(t *testing.T) {
	t.Parallel()
	for _, scheduler := range []string{"its daemon", "a later daemon", "its tick"} {
		t.Run(scheduler, func(t *testing.T) {
			t.Parallel()
			home, messages := alerted(t)
			p := approved(t, home, `workflow { schedule = "every second", timeout = "2s" }`+freezes, "--force")
			if scheduler == "its tick" {
				time.Sleep(2 * time.Second) // for the first slot to come
				_ = started(t, p.command("schedule", "tick")).Wait()
				_ = started(t, p.command("schedule", "tick")).Wait()
			} else if first, _ := p.daemon(false); scheduler == "a later daemon" {
				p.awaitMarks(2)
				_ = first.Process.Kill()
				p.daemon(false)
			}
			awaitMessage(t, messages, "job timed out\nthe run took longer than 2s")
			p.wantKilled()
			if scheduler != "its tick" {
				p.awaitMarks(3)
			}
		})
	}
}

func TestADaemonKillsAFrozenManualRun(t *testing.T) {
	t.Parallel()
	home, messages := alerted(t)
	p := approved(t, home, `workflow { timeout = "2s" }`+freezes, "--force")
	p.daemon(false)
	_ = started(t, p.command("run", "job.lua")).Wait()
	awaitMessage(t, messages, "job timed out")
	p.wantKilled()
	// Nobody knows how far its last command got.
	id, _ := p.firstRun()
	if said, err := p.command("resume", id).CombinedOutput(); codeOf(err) != 3 || p.marks() != 2 {
		t.Errorf("the resume left %d marks, and said: %s", p.marks(), said)
	}
}

func TestTheWaitForAPersonGetsNoRunKilled(t *testing.T) {
	t.Parallel()
	p := approved(t, t.TempDir(), `workflow { timeout = "2s" } fs.append("marks", "x\n") confirm("Go on?") fs.append("marks", "x\n")`)
	p.daemon(false)
	run := p.command("run", "job.lua")
	run.Env = append(run.Env, "CI=")
	terminal, err := pty.Start(run)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	p.awaitMarks(1)
	time.Sleep(10 * time.Second) // well past the first lease
	_, _ = terminal.WriteString("y\n")
	if err := run.Wait(); err != nil || p.marks() != 2 {
		t.Errorf("%d marks: %v", p.marks(), err)
	}
}

func TestSchedulesGoOnThoughNobodyReadsTheDaemonsLog(t *testing.T) {
	t.Parallel()
	home, messages := alerted(t)
	p := approved(t, home, `workflow { schedule = "every second" } fs.append("marks", "x\n") error("no")`)
	daemon, log := p.command("daemon"), unread(t, os.Pipe)
	_ = log.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	_, _ = log.Write(make([]byte, 2<<20)) // which fills it
	daemon.Stderr = log
	started(t, daemon)
	p.awaitMarks(2)
	awaitMessage(t, messages, "job failed")
	_ = daemon.Process.Signal(syscall.SIGTERM)
	if err := daemon.Wait(); err != nil {
		t.Error(err)
	}
}
