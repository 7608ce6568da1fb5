package guard_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
)

// run runs a command through the gate, and returns its output and exit code.
func (r *rig) run(e described, quiet bool) (output string, code int, err error) {
	var out strings.Builder
	err = r.do(e, func(ctx context.Context, h *guard.Handles) error {
		exit, err := h.Run(ctx, guard.Streams{Stdout: &out, Quiet: quiet})
		code = exit.Code
		return err
	})
	return out.String(), code, err
}

func pipeline(stages ...string) described {
	command := &effect.Command{}
	for _, stage := range stages {
		var words []effect.Text
		for word := range strings.FieldsSeq(stage) {
			words = append(words, effect.Plain(word))
		}
		command.Stages = append(command.Stages, words)
	}
	return described{Call: "test.run", Command: command}
}

func TestACommandLineRunsInTheWorkflowsFolder(t *testing.T) {
	r, e := newRig(t, setup{environ: []string{"UNLISTED=leak"}}), line(`echo "$PWD $GIVEN $UNLISTED"; exit 3`)
	e.Command.Env = map[string]effect.Text{"GIVEN": effect.Plain("given")}
	out, code, err := r.run(e, false)
	must(t, err)
	equal(t, "output", out, r.dir+" given \n")
	equal(t, "exit code", code, 3)
	equal(t, "log", r.log.String(), out)
}

func TestAQuietPipelineStaysOutOfTheLog(t *testing.T) {
	r, e := newRig(t, setup{}), pipeline("cat", "tr a-z A-Z")
	e.Command.Stdin = effect.Plain("hello")
	out, _, err := r.run(e, true)
	must(t, err)
	equal(t, "output", out, "HELLO")
	equal(t, "log", r.log.String(), "")
}

func TestAMissingProgramIsNamed(t *testing.T) {
	_, _, err := newRig(t, setup{}).run(pipeline("no-such-program"), false)
	wantFault(t, err, effect.KindCommand, "no-such-program")
}

func TestAProgramGetsASecretAndItsOutputIsMasked(t *testing.T) {
	r, e := newRig(t, setup{}), line("")
	e.Command.Line = effect.Join(effect.Plain("echo "), effect.Secret("pass"), effect.Plain(" | tee got.txt"))
	out, _, err := r.run(e, false)
	must(t, err)
	equal(t, "what the program got", r.content("got.txt"), password+"\n")
	equal(t, "log", r.log.String(), "[secret pass]\n")
	records, _ := json.Marshal(r.records)
	equal(t, "the secret is in the output or the audit", strings.Contains(out+string(records), password), false)
}
