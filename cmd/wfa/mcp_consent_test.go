package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const nightly = "workflow { schedule = 'daily at 3am' }\nhttp.post('SITE/a')\n"

// approved has the person write and approve job.lua, and returns its path.
func (a *agent) approved(source, terms string) string {
	a.t.Helper()
	path := filepath.Join(a.dir, "job.lua")
	a.write(path, source)
	a.shell("wfa approve " + path + " --yes --seal " + a.call("plan", args{"workflow_name": path}, `"seal"`).Seal + " " + terms)
	return path
}

func (a *agent) wantHits(n int64) {
	a.t.Helper()
	if got := a.hits.Load(); got != n {
		a.t.Fatalf("the site got %d requests, want %d", got, n)
	}
}

func TestMCPAsksBeforeItSetsAPersonsDecisionAside(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			a := newAgent(t, protocol, "")
			path := a.approved(nightly, "")
			job, run := args{"schedule": "job"}, args{"workflow_name": "job"}
			const paused, active = `^\[{[^{]*"state":"paused"[^{]*}\]$`, `"state":"active"`

			a.call("schedule_pause", job, `"paused_by_agent":"main"`)
			a.call("schedule_resume", job, active)

			// The pause is the person's, whether the agent pauses before or after them.
			a.call("schedule_pause", job, paused)
			a.shell("wfa schedule pause job")
			a.call("schedule_pause", job, paused)
			a.call("schedule_resume", job, "The person said no", `resume the schedule job#1 \(.*03:00.*paused by a person`, "no")
			a.call("schedule_resume", job, "The person said no", "resume", "")
			a.call("schedule_cancel", job, "The person said no", "cancel the schedule job#1", "no")
			a.call("schedule_add", args{"workflow_name": "job", "when": "hourly"}, "The person said no", "job#1 is paused, and this runs all the same", "no")
			a.call("schedule_change", args{"schedule": "job", "when": "daily at 4am"}, `"state":"paused"`, "Set this schedule", "yes")
			a.call("run", run, "The person said no", "run job once.*paused by a person", "no")
			a.call("dry_run", run, `"success"`)
			a.wantHits(0)
			a.call("run", run, `"success"`, "run job once", "yes")

			a.write(path, strings.Replace(nightly, "3am", "5am", 1))
			a.call("run", run, `"success"`, "05:00.*, paused.*Approve it and run", "yes")
			a.wantHits(2)
			a.call("schedule_list", args{}, paused)
			a.call("schedule_resume", job, active, "paused by a person", "yes")

			a.call("schedule_cancel", job, `"state":"cancelled"`, "cancel the schedule job#2", "yes")
			a.call("schedule_change", args{"schedule": "job#2", "when": "hourly"}, "The person said no", "job#2 was cancelled", "no")
			a.call("schedule_add", args{"workflow_name": "job", "when": "hourly"}, "The person said no", "job#2 was cancelled", "no")
			if audit := a.shell("wfa audit export"); !strings.Contains(audit, "with a person's yes, agent main cancelled the schedule") {
				t.Errorf("the audit does not say who cancelled:\n%s", audit)
			}
		})
	}
}

func TestMCPLeavesAPersonsPauseToThem(t *testing.T) {
	a := newAgent(t, "", "")
	a.approved("workflow { schedule = 'daily at 3am', inputs = { n = { type = 'int', default = 1 } } }\nhttp.post('SITE/a')", "")
	a.shell("wfa schedule pause job")
	run := args{"workflow_name": "job", "inputs": args{"n": 2}}
	a.call("run", run, `^{"status":"waiting".*paused by a person.*"command":"wfa run /.*/job.lua -i n=2"`)
	a.call("schedule_cancel", args{"schedule": "job"}, `^{"status":"waiting".*"command":"wfa schedule cancel '/.*/job.lua#1'"`)
	resume := a.call("schedule_resume", args{"schedule": "job"}, `^{"status":"waiting"`)
	a.call("schedule_list", args{}, `"state":"paused"`)
	a.wantHits(0)
	a.shell(resume.Command)
	a.call("run", run, `"success"`)
}

func TestMCPKeepsAPersonsEditOfSavedContent(t *testing.T) {
	a := newAgent(t, "", "")
	content := args{"content": `print("the agent's")`}
	path := a.call("run", content, `"waiting"`).Path
	a.write(path, `print("the person's")`)
	for _, tool := range []string{"plan", "dry_run", "run"} {
		a.call(tool, content, "has been edited since.*"+path)
	}
	if there, _ := os.ReadFile(path); string(there) != `print("the person's")` {
		t.Errorf("the file holds %s", there)
	}
}

func TestMCPIsBoundByTheTermsOfAnApproval(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			a := newAgent(t, protocol, "")
			const source = `http.post("SITE/a")`
			a.approved(source, "--max-runs 1")
			run := args{"workflow_name": "job"}
			a.call("run", run, `"success"`)
			a.call("run", run, "The person said no", "spent its budget.*at most 1 times", "no")
			a.wantHits(1)
			a.call("run", run, `"success"`, "spent its budget", "yes")
			a.call("run", run, `"success"`)
			a.call("run", run, "The person said no", "spent its budget", "")
			a.wantHits(3)

			a.approved(source, "--max-runs 3")
			a.turns = strings.Split(strings.Repeat(",spent its budget,no", 9), ",")[1:]
			var calls sync.WaitGroup
			for range 12 {
				calls.Go(func() {
					if _, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "workflowskill_run", Arguments: run}); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			a.wantHits(6)

			a.approved(source, "--max-runs 0 --ttl 1s")
			time.Sleep(time.Second)
			a.call("run", run, "The person said no", "expired", "no")
			a.wantHits(6)
		})
	}
}
