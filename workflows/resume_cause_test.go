package workflows_test

import (
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
)

const marking = `workflow { allowed_reads = { "." }, allowed_writes = { "." } } local function mark(x) fs.append("marks", tostring(x)) end` + "\n"

// Each script gives up, in words of its own, while the file "go" is missing and "in.json" is malformed.
func TestResumeFindsTheCauseWhateverTheErrorSays(t *testing.T) {
	for name, c := range map[string]struct{ script, marks string }{
		"in a step":       {`step("s", function() if not pcall(fs.read, "go") then error("go") end end) mark("b")`, "b"},
		"around a step":   {`if not pcall(step, "s", function() fs.read("go") end) then error("no") end mark("b")`, "b"},
		"after a step":    {`assert(step("s", function() return (pcall(fs.read, "go")) end), "no") mark("b")`, "b"},
		"after a change":  {`step("s", function() if not pcall(fs.read, "go") then mark("!") error("no") end end) mark("b")`, "!b"},
		"after a read":    {`local ok = pcall(fs.read, "go"); fs.read("job.lua"); assert(ok, "no") mark("b")`, "b"},
		"an earlier read": {`local ready = fs.read("in.json"); fs.read("job.lua"); assert(ready == "{}", "no") mark("b")`, "b"},
		"as a table":      {`if not pcall(fs.read, "go") then mark("!") error({ message = "no" }) end mark("b")`, "!b"},
		"not there":       {`if not fs.exists("go") then mark("!") error("no") end mark("b")`, "!b"},
		"malformed":       {`if not pcall(json.read, "in.json") then mark("!") error("no") end mark("b")`, "!b"},
		"in a task":       {`parallel.map({ 1, 2 }, function() if not pcall(fs.read, "go") then error("no") end end) mark("b")`, "b"},
		"around tasks":    {`if not pcall(parallel.map, { 1, 2 }, function() fs.read("go") end) then mark("!") error("no") end mark("b")`, "!b"},
		"collected": {`local bad = 0; for _, f in ipairs{ "go", "job.lua", "./go" } do if not pcall(fs.read, f) then bad = bad + 1 end end;` +
			`assert(bad == 0, "no") mark("b")`, "b"},
		"an earlier failure stays":  {`local _, err = pcall(fs.read, "go"); mark(not err); local ok = pcall(fs.read, "./go"); assert(ok, tostring(err))`, "false"},
		"a failure that was mended": {`if not pcall(fs.read, "n") then fs.write("n", "1") mark("n") end; if not pcall(fs.read, "go") then mark("!") error("no") end`, "n!"},
		"a change after it":         {`local ok = pcall(fs.read, "go"); mark(time.now()); assert(ok, "no")`, "1893484800"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			p.write("in.json", "{")
			p.approve(marking + strings.ReplaceAll(c.script, ";", "\n"))
			run, err := p.start()
			if err == nil {
				t.Fatal("the run did not fail")
			}
			p.set("2030-01-01T09:00:00Z")
			p.ends(run.Error.Message)(p.resume(run, guard.Answers{}))
			p.write("go", "")
			p.write("in.json", "{}")
			p.ends("")(p.resume(run, guard.Answers{}))
			p.wantMarks(c.marks)
		})
	}
}

func TestResumeAsksBeforeItRepeatsAChangeThatTheScriptMadeUpFor(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(marking + `if shell.run("echo -n a >> marks; test -e go", { check = false }).code ~= 0 then
		  mark("!") error("no")
		end`)
	run := p.ends("no")(p.start())
	p.write("go", "")
	p.ends("may have been dealt with")(p.resume(run, guard.Answers{}))
	p.wantMarks("a!")
	p.ends("")(p.resume(run, guard.Answers{Again: true}))
	p.wantMarks("a!a")
}

func TestResumeReplaysATimeoutThatWasCaught(t *testing.T) {
	for name, body := range map[string]string{
		"asleep":    `time.sleep("1h")`,
		"caught":    `pcall(time.sleep, "1h") mark("went on")`,
		"computing": `while true do end`,
		"in tasks":  `parallel.map({ 1, 2, 3 }, function() time.sleep("1h") end, { limit = 2 })`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			p.approve(marking + `parallel.map({ 1, 2 }, function() local _, err = pcall(step, "t", function() ` + body + ` end, { timeout = "20ms" }) mark(err.kind) end)
				assert(fs.exists("go"))`)
			run := p.ends("assertion failed")(p.start())
			p.write("go", "")
			p.ends("")(p.resume(run, guard.Answers{}))
			p.wantMarks("timeouttimeout")
		})
	}
}

func TestResumeRepeatsAStepWhoseTimeoutEndedTheRun(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(marking + `step("t", function() mark("a") while not fs.exists("go") do time.sleep("20ms") end mark("b") end, { timeout = "1s" })`)
	run := p.ends("timed out")(p.start())
	p.write("go", "")
	p.ends("")(p.resume(run, guard.Answers{}))
	p.wantMarks("ab")
}

// A file that is too large to keep is read again, so a change in it makes a task take another way.
func TestAReplayThatLosesItsWayStopsAndAsks(t *testing.T) {
	p := newPost(t, morning, "")
	padding := strings.Repeat("x", 2<<20)
	p.write("large", "ok\n"+padding)
	p.approve(marking + `parallel.map({ 1, 2 }, function(i)
		  local tries = 0
		  step("s", function() tries = tries + 1 mark(i) assert(fs.lines("large")() == "ok" or tries > 1) end, { retry = { max = 1, delay = "1ms" } })
		end, { limit = 1 })
		fs.read("go")`)
	run := p.ends("cannot read go")(p.start())
	p.write("go", "")
	p.write("large", "other\n"+padding)
	p.ends("no longer takes the way")(p.resume(run, guard.Answers{}))
	p.wantMarks("12")
	p.wantPending(approvals.WaitQuestion)
	p.ends("")(p.resume(run, guard.Answers{Changed: guard.Yes}))
	p.wantMarks("1212")
}
