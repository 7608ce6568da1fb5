package workflows_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
)

// present lists those of the files that exist.
func (p *post) present(names ...string) string {
	var there []string
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(p.dir, name)); err == nil {
			there = append(there, name)
		}
	}
	return strings.Join(there, " ")
}

// Each run fails under on_failure = "undo". At the start there is one file, a.log.
func TestUndoKeepsAFileUnlessAllThatWentAfterItIsBack(t *testing.T) {
	const pack = `shell.run({ "gzip", "-c", "a.log" }, { stdout = "b" }) `
	for name, c := range map[string]struct{ script, left, reason string }{
		"nothing went":         {pack + `shell.run("gzip -t < b && ls | wc -l >> /dev/null") notify.send("packed")`, "a.log", ""},
		"it came back":         {pack + `fs.remove("a.log")`, "a.log", ""},
		"removed by rm":        {pack + `shell.run{ "rm", "a.log" }`, "b", "all that is left of a.log"},
		"emptied by the shell": {pack + `shell.run(": > a.log")`, "a.log b", "cannot tell what"},
		"removed by a script":  {`fs.copy("a.log", "b") shell.run{ "./tidy.sh" }`, "b", "cannot tell what ./tidy.sh"},
		"removed by its maker": {`shell.run("cat a.log && rm a.log", { stdout = "b" })`, "b", "all that is left of a.log"},
		"appended":             {`fs.append("b", fs.read("a.log")) shell.run{ "rm", "a.log" }`, "b", "all that is left of a.log"},
		"read, then removed":   {`local text = fs.read("a.log") shell.run{ "rm", "a.log" } fs.write("b", text)`, "b", "all that is left of a.log"},
		"read, then emptied":   {`local text = fs.read("a.log") shell.run{ "truncate", "-s", "0", "a.log" } fs.write("b", text)`, "a.log b", "cannot tell what truncate"},
		"printed and removed":  {`fs.append("b", shell.run("cat a.log && rm a.log").stdout)`, "b", "all that is left of a.log"},
		"made afterwards":      {`shell.run{ "rm", "a.log" } fs.write("b", "done")`, "", ""},
		"moved on":             {pack + `shell.run{ "rm", "a.log" } fs.move("b", "c")`, "b", "all that is left of a.log"},
		"its step brings it back": {
			`fs.write("b", "x") step("s", function() shell.run{ "mv", "a.log", "c" } end, { undo = function() shell.run{ "mv", "c", "a.log" } end })`, "a.log", ""},
		"its step does not": {pack + `step("s", function() shell.run{ "rm", "a.log" } end, { undo = function() end })`, "b", "all that is left of a.log"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, time.Now().Format(time.RFC3339), "")
			p.write("a.log", "precious")
			p.write("tidy.sh", "#!/bin/sh\nrm a.log\n")
			p.approve(`workflow { on_failure = "undo" } ` + c.script + ` error("the upload failed")`)
			run := p.ends("the upload failed")(p.start())
			if got := p.present("a.log", "b", "c"); got != c.left || !strings.Contains(fmt.Sprint(run.Undo), c.reason) {
				t.Fatalf("left %q, want %q; the undo says %v", got, c.left, run.Undo)
			}
			if c.reason == "" {
				return
			}
			p.ends("")(p.Undo(t.Context(), run.ID, workflows.UndoOptions{}))
			if p.present("b") == "" {
				t.Fatal("a second undo removed it")
			}
			p.ends("")(p.Undo(t.Context(), run.ID, workflows.UndoOptions{ResumeOptions: workflows.ResumeOptions{Answers: guard.Answers{Discard: true}}}))
			if p.present("b") != "" {
				t.Error("it stays although the person asked to discard it")
			}
		})
	}
}

func TestUndoKeepsACopyWhoseOriginalCannotComeBack(t *testing.T) {
	p := newPost(t, time.Now().Format(time.RFC3339), "")
	p.write("a", "precious")
	p.approve(`fs.copy("a", "b") fs.remove("a")`)
	run := p.ends("")(p.start())
	p.write("a", "newer")
	var shown []runner.Reversal
	p.ends("")(p.Undo(t.Context(), run.ID, workflows.UndoOptions{Agree: func(list []runner.Reversal) error { shown = list; return nil }}))
	if p.text("a")+" "+p.text("b") != "newer precious" || shown[1].Reason != "it may hold all that is left of a" {
		t.Errorf("left %q and %q, after showing %v", p.text("a"), p.text("b"), shown)
	}
}

func TestUndoRestoresAConfigThatFailedItsCheck(t *testing.T) {
	p := newPost(t, time.Now().Format(time.RFC3339), "")
	p.write("conf", "good")
	p.write("check.sh", "#!/bin/sh\nexit 1\n")
	p.approve(`workflow { on_failure = "undo" } fs.write("conf", fs.read("conf") .. " no more") shell.run{ "./check.sh" }`)
	if p.ends("exit code 1")(p.start()); p.text("conf") != "good" {
		t.Errorf("the config is %q", p.text("conf"))
	}
}
