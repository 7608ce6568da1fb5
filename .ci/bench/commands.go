package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"
)

const (
	commandRounds  = 5
	commandsLayout = "%-28s %-10s %9s %9s %9s %9s\n"
)

// operation is one thing that users do, with the way to do it through each interface that has one.
// Its texts go through [project.fill].
type operation struct {
	name string
	// before prepares one call, and is not timed.
	before func(*project) error
	// shows is a text that the answer must have, through any interface.
	shows string

	cli  string // the arguments of wfa
	api  func(*project) func() (string, error)
	tool string
	args map[string]any
	page string // a request to the dashboard
	// starts says that the page only starts a run of this workflow, whose end is timed. So does the daemon's hook.
	starts func(*project) string
	hook   string

	// once says that it takes away what the others need, so it comes last and is timed once.
	once bool
}

// way is an operation through one interface. It returns the answer and the time that it took.
type way struct {
	name string
	call func(*project) (string, time.Duration, error)
}

func (op operation) ways() (ways []way) {
	add := func(name string, present bool, call func(*project) (string, time.Duration, error)) {
		if present {
			ways = append(ways, way{name, call})
		}
	}
	started := func(o *project, start func() (string, error)) (string, time.Duration, error) {
		if op.starts == nil {
			return o.execute(command{call: start})
		}
		_, took, err := o.awaitRun(op.starts(o), start)
		return o.fill(op.shows), took, err // awaitRun has checked the run
	}
	add("CLI", op.cli != "", func(o *project) (string, time.Duration, error) {
		args, err := shell.Fields(op.cli, nil)
		for i := range args {
			args[i] = o.fill(args[i])
		}
		o.keep(err)
		out, took, err := o.execute(o.wfa.with(args...))
		return out + o.said(), took, err
	})
	add("Go API", op.api != nil, func(o *project) (string, time.Duration, error) {
		start := time.Now()
		printed := op.api(o)
		took := time.Since(start)
		out, err := printed()
		return out, took, err
	})
	add("daemon", op.hook != "", func(o *project) (string, time.Duration, error) {
		return started(o, func() (string, error) { return o.fetch(http.MethodPost, o.hooks+op.hook, madeUpSecret, "") })
	})
	add("MCP", op.tool != "", func(o *project) (string, time.Duration, error) {
		args := map[string]any{}
		for name, value := range op.args {
			if text, ok := value.(string); ok {
				value = o.fill(text)
			}
			args[name] = value
		}
		return o.execute(command{call: func() (string, error) { return callTool(o.ctx, o.agent, op.tool, args) }})
	})
	add("dashboard", op.page != "", func(o *project) (string, time.Duration, error) {
		return started(o, func() (string, error) { return o.visit(o.fill(op.page)) })
	})
	return ways
}

// commands times every operation through every interface, in four projects. It prints a table of its own.
func commands(l *lab) []trial {
	s := l.newSweep()
	var projects []*project
	for _, runs := range []int{0, yearOfRuns} {
		for _, size := range []int{usualSize, 10 * usualSize} {
			o := l.newProject(s, size, runs)
			if l.err != nil {
				return nil
			}
			defer o.serve()()
			projects = append(projects, o)
		}
	}
	fmt.Printf("\n"+commandsLayout, "Command, in ms", "Through", "Fresh", "10 x", "A year", "Both")
	var failures []error
	for _, op := range operations() {
		for _, w := range op.ways() {
			cells := []any{op.name, w.name}
			for _, o := range projects {
				took, err := o.time(op, w)
				if cells = append(cells, figure{median: took}); err != nil {
					failures = append(failures, fmt.Errorf("%s through %s: %w", op.name, w.name, err))
					cells[len(cells)-1] = "FAILED"
					break
				}
			}
			fmt.Printf(commandsLayout, append(cells, "", "", "")[:6]...)
		}
	}
	l.keep(errors.Join(failures...))
	return nil
}

func (o *project) time(op operation, w way) (time.Duration, error) {
	var times []time.Duration
	for start := time.Now(); len(times) == 0 || !op.once && len(times) < commandRounds && time.Since(start) < time.Second; {
		o.calls++
		o.name = fmt.Sprint("made-", o.calls)
		if op.before != nil {
			if err := op.before(o); err != nil {
				return 0, fmt.Errorf("preparing: %w", err)
			}
		}
		answer, took, err := w.call(o)
		if want := o.fill(op.shows); err != nil {
			return 0, err
		} else if !strings.Contains(answer, want) {
			return 0, fmt.Errorf("the answer lacks %q: %s", want, tail(answer))
		}
		times = append(times, took)
	}
	return median(times), nil
}
