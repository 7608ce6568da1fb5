package main

import (
	"fmt"
	"strings"
)

// peer is another engine that runs command lines in turn.
type peer struct {
	program, install string
	args             []string // those before the file's name
	suffix           string
	head             string
	step             string // the format of a step, given its number and command line
}

func peers() []peer {
	return []peer{
		{"task", "micromamba install -c conda-forge go-task", []string{"--taskfile"}, ".yml",
			"version: '3'\ntasks:\n  default:\n    cmds:\n", "      - %[2]q\n"},
		{"just", "micromamba install -c conda-forge just", []string{"--justfile"}, ".just",
			"default:\n", "    %[2]s\n"},
		{"lobster", "npm install -g @clawdbot/lobster (needs Node 22)", []string{"run", "--file"}, ".lobster",
			"name: bench\nsteps:\n", "  - id: s%d\n    run: %q\n"},
	}
}

// inTurn returns, for each peer that is installed, the command that runs the lines one by one.
func (l *lab) inTurn(lines []string) []command {
	var commands []command
	for _, p := range peers() {
		if installed(p.program) {
			steps := numbered(len(lines), func(i int) string { return fmt.Sprintf(p.step, i, lines[i-1]) })
			file := l.write(p.suffix, p.head+strings.Join(steps, ""))
			commands = append(commands, program(p.program).with(append(p.args, file)...))
		}
	}
	return commands
}

// atOnce returns the command of go-task, the one peer that can limit how many lines run together.
func (l *lab) atOnce(lines []string, limit int) []command {
	if !installed("task") {
		return nil
	}
	names := numbered(len(lines), func(i int) string { return fmt.Sprint("s", i) })
	tasks := numbered(len(lines), func(i int) string { return fmt.Sprintf("  s%d: %q\n", i, lines[i-1]) })
	file := l.write(".yml", "version: '3'\ntasks:\n  default:\n    deps: ["+strings.Join(names, ", ")+"]\n"+strings.Join(tasks, ""))
	return []command{program("task", "--concurrency", fmt.Sprint(limit), "--taskfile", file)}
}
