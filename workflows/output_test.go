package workflows_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

func TestAFloodKeepsItsStartAndItsEnd(t *testing.T) {
	for name, flood := range map[string]string{
		"print":         `for i = 1, 4000 do print(("x"):rep(999)) end`,
		"one print":     `print(("x"):rep(4e6))`,
		"many commands": `for i = 1, 8 do shell.run("yes | head -c 500000") end`,
		"stderr":        `shell.run("yes | head -c 4000000 >&2")`,
		"one line":      `shell.run{ "head", "-c", "4000000", "/dev/zero" }`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, "2027-01-04T12:00:00Z", "[runs]\nmax_output = '1MiB'")
			p.approve(`print("first") ` + flood + ` print("last")`)
			run, err := p.Run(t.Context(), "job.lua", workflows.RunOptions{})
			p.check(err)
			log, err := os.ReadFile(run.OutputFile)
			p.check(err)
			end, cut := run.LastOutput(5)
			if len(log) > 1<<20 || !strings.HasPrefix(string(log), "first\n") || end != "last\n" || !cut || strings.Count(string(log), "left out here") != 1 {
				t.Errorf("the log has %d bytes, from %.10q to %q", len(log), log, end)
			}
		})
	}
}

func TestNoCutBaresAPartOfASecret(t *testing.T) {
	const token = "QZ7QZ8QZ9QZ4QZ5QZ6QZ1QZ2QZ3"
	const wrap, flood = `secret.wrap(token) `, `print((token .. "--"):rep(2e5)) `
	for _, order := range []string{wrap + flood, flood + wrap} {
		p := newSerialPost(t, "2027-01-04T12:00:00Z", "[runs]\nmax_output = '1MiB'")
		p.approve(fmt.Sprintf(`local token = %q %s error(token:rep(1e4))`, token, order))
		run, _ := p.Run(t.Context(), "job.lua", workflows.RunOptions{})
		log, err := os.ReadFile(run.OutputFile)
		p.check(err)
		if text := string(log) + run.Error.Message; strings.ContainsAny(text, "QZ") || strings.Count(text, "left out") != 2 {
			t.Errorf("after %s, a part of the secret shows, or nothing was cut", order)
		}
	}
}

func TestAHugeErrorIsRecordedAndReportedInShort(t *testing.T) {
	p := newPost(t, "2027-01-04T12:00:30Z", "")
	p.approve(`workflow { schedule = "0 * * * *" } step("Fail", function() error("start" .. ("x"):rep(9e6) .. "end") end)`)
	p.tick(time.Hour, 1)
	runs, err := p.Runs(stores.RunQuery{})
	p.check(err)
	if runs[0].Status != stores.StatusFailed {
		t.Errorf("the run is %s", runs[0].Status)
	}
	for _, text := range []string{runs[0].Error, p.wantHeard("team: job failed")[0]} {
		if len(text) > 20_000 || !strings.Contains(text, "startx") || !strings.Contains(text, "xend") || !strings.Contains(text, "bytes left out") {
			t.Errorf("%d bytes: %.100s", len(text), text)
		}
	}
}
