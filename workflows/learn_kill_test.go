package workflows_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/workflows"
)

const killSunday = "2027-01-03T20:00:00Z"

// reviewUntilKilled is the child of the test below. A review reads the clock before and after
// each thing that it does, and the child kills itself at the reading that it is given.
func reviewUntilKilled(t *testing.T, reading int) {
	now, _ := time.Parse(time.RFC3339, killSunday)
	var readings atomic.Int64
	engine, err := workflows.Open(workflows.Options{Environ: append(os.Environ(), "TZ=UTC"), Now: func() time.Time {
		if readings.Add(1) == int64(reading) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return now
	}})
	if err == nil {
		_, err = engine.Learning().Weekly(t.Context(), "", "agent")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAKilledReviewFinishesWithNothingDoubled(t *testing.T) {
	if reading, err := strconv.Atoi(os.Getenv("KILL_AT_READING")); err == nil {
		reviewUntilKilled(t, reading)
		return
	}
	// While another test had a run going in this process, the child would count as started by it.
	p := newSerialPupil(t, "2026-12-25T09:00:00Z", true)
	p.write("agent/AGENTS.md", "mine\n")
	p.write("agent/memory/2026-12-25.md", "- wrong branch\n- 推错了分支\n- 以后周报用中文\n")
	p.daily("")
	p.accept("wrong branch", "周报")
	p.set(killSunday)
	p.weekly("2652") // which reviews the days between, and promotes nothing
	p.write("agent/memory/2027-01-03.md", "- 时区算错\n")
	p.messages("")
	saved := t.TempDir()
	p.check(cmp.Or(os.CopyFS(saved+"/home", os.DirFS(p.home)), os.CopyFS(saved+"/dir", os.DirFS(p.dir))))
	self, err := os.Executable()
	p.check(err)

	written := 0
	for reading, killed := 1, true; killed; reading++ {
		p.check(cmp.Or(os.RemoveAll(p.home), os.RemoveAll(p.dir), os.CopyFS(p.home, os.DirFS(saved+"/home")), os.CopyFS(p.dir, os.DirFS(saved+"/dir"))))
		child := exec.Command(self, "-test.run=^"+t.Name()+"$")
		child.Dir, child.Env = p.dir, []string{"KILL_AT_READING=" + strconv.Itoa(reading), "WFA_HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + saved}
		out, err := child.CombinedOutput()
		if killed = err != nil; killed && child.ProcessState.ExitCode() != -1 {
			t.Fatalf("%v: %s", err, out)
		}
		rules := func() string { return p.file("AGENTS.md") + p.file("TOOLS.md") }
		report := filepath.Join(".daily-introspection", "evolution-2653.md")
		if p.file(report) != "" {
			contains(t, rules(), "Check the branch", "周报一律")
		} else if strings.Contains(rules(), "周报一律") {
			written++
		}

		w := p.weekly("")
		for _, text := range []string{rules(), p.file(report)} {
			if strings.Count(text, "Check the branch") != 1 || strings.Count(text, "周报一律") != 1 {
				t.Fatalf("killed at %d: %s", reading, text)
			}
		}
		p.want("时区", "one-time mistake, recorded, 1 time, on 2027-01-03")
		sent := p.messages("team: wfa: evolution of week 2653")
		if sent != 1 || strings.Count(p.file(".learnings/ERRORS.md"), "## [ERR-") != 2 {
			t.Fatalf("killed at %d: %d messages, %s; %s", reading, sent, w.Message, p.file(".learnings/ERRORS.md"))
		}
	}
	if written == 0 {
		t.Error("no kill fell between a promotion and its report")
	}
}
