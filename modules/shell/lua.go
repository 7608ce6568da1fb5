package shell

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// Module declares shell.
func Module() luart.Module {
	return luart.Module{
		Name: "shell",
		Help: "Runs programs. Output streams live, and is kept in the run's log.",
		Funcs: []luart.Func{
			luart.Declare("run", luart.Doc{
				Help: "Runs a program from a list of words, with no shell, or a line under bash.",
				More: "Prefer the list: each item stays one argument, whatever it holds. " +
					"A line fails when any of its commands or pipeline stages does; a SIGPIPE upstream is no failure.",
				Example: "local result = shell.run{ \"echo\", \"two words\" }\nassert(result.stdout == \"two words\\n\")\n" +
					"assert(shell.run(\"echo a | grep b\", { check = false }).code == 1)",
			}, func(ctx context.Context, a runArgs) (result, error) { return run(ctx, a.command()) }),
			luart.Declare("pipe", luart.Doc{
				Help:    "Runs programs with the output of each as the input of the next, and no shell.",
				Example: "local result = shell.pipe({ { \"sort\" }, { \"head\", \"-n\", 1 } }, { stdin = \"b\\na\\n\" })\nassert(result.stdout == \"a\\n\")",
			}, func(ctx context.Context, a pipeArgs) (result, error) { return run(ctx, a.command()) }),
		},
	}
}

// lineOrWords is a command as a script gives it.
type lineOrWords Command

func (c *lineOrWords) UnmarshalLua(v luart.Value) error {
	if kind := v.Kind(); kind != luart.KindList && kind != luart.KindObject {
		return luart.Unpack(v, &c.Line)
	}
	c.Stages = make([][]effect.Text, 1)
	return luart.Unpack(v, &c.Stages[0])
}

type runArgs struct {
	Command lineOrWords `arg:"command" type:"string|Secret|(string|number|Secret)[]"`
	Options
}

func (a runArgs) command() Command {
	return Command{Line: a.Command.Line, Stages: a.Command.Stages, Options: a.Options}
}

func (a runArgs) Effect() (effect.Effect, error) { return a.command().Effect() }

type pipeArgs struct {
	Stages [][]effect.Text `arg:"commands" type:"(string|number|Secret)[][]"`
	Options
}

func (a pipeArgs) command() Command { return Command{Stages: a.Stages, Options: a.Options} }

func (a pipeArgs) Effect() (effect.Effect, error) { return a.command().Effect() }

type result struct {
	Stdout func() (string, error) `lua:"stdout" help:"the exact bytes; past 32 MiB, reading it is an error"`
	Stderr func() (string, error) `lua:"stderr"`
	Code   int                    `lua:"code" help:"the exit code, or 128 + a signal's number"`
}

func run(ctx context.Context, c Command) (result, error) {
	o, err := Run(ctx, c)
	return result{whole("stdout", o.Stdout, o.StdoutCut), whole("stderr", o.Stderr, o.StderrCut), o.Code}, err
}

func whole(stream, text string, cut int64) func() (string, error) {
	return func() (string, error) {
		if cut == 0 {
			return text, nil
		}
		return "", effect.Faultf(effect.KindLimit, "%s is too large to hold: %s, and the limit is %s",
			stream, humanize.IBytes(uint64(cut)), humanize.IBytes(MaxOutput)).
			Hintf(`send it to a file with { stdout = "out.txt" }, and read that with fs.lines`)
	}
}
