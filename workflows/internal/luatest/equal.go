package luatest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

const (
	maxDifferences = 20
	maxShown       = 300
)

type equalArgs struct {
	Got   luart.Value `arg:"got"`
	Want  luart.Value `arg:"want"`
	Label string      `arg:"label,optional" help:"starts the message"`
}

func equal(_ context.Context, a equalArgs) (struct{}, error) {
	found := differences(a.Got, a.Want)
	if found == nil {
		return struct{}{}, nil
	}
	fault := effect.Faultf(effect.KindScript, "the values differ")
	if fault.Details = found; len(found) == 1 {
		fault.Message, fault.Details = found[0], nil
	}
	if a.Label != "" {
		fault.Message = a.Label + ": " + fault.Message
	}
	return struct{}{}, fault
}

type containsArgs struct {
	Whole luart.Value `arg:"whole" type:"string|any[]"`
	Part  luart.Value `arg:"part"`
}

func contains(_ context.Context, a containsArgs) (struct{}, error) {
	whole, isText := a.Whole.AsText()
	if part, ok := a.Part.AsText(); isText && ok && strings.Contains(whole.String(), part.String()) {
		return struct{}{}, nil
	}
	for _, item := range a.Whole.Items() {
		if differences(item, a.Part) == nil {
			return struct{}{}, nil
		}
	}
	return struct{}{}, effect.Faultf(effect.KindScript, "%s is not in %s", show(a.Part), show(a.Whole))
}

// differences describes the first places at which two values differ.
func differences(got, want luart.Value) []string {
	c := comparison{seen: map[[2]luart.Value]bool{}}
	c.compare(got, want)
	return c.found
}

type comparison struct {
	path  []string
	seen  map[[2]luart.Value]bool
	found []string
}

func (c *comparison) compare(got, want luart.Value) {
	pair := [2]luart.Value{got, want}
	switch {
	case got == want || c.seen[pair] || len(c.found) == maxDifferences:
	case isTable(got) && isTable(want):
		c.seen[pair] = true
		c.tables(got, want)
	case isText(got) && isText(want):
		c.texts(got.String(), want.String())
	default:
		c.differ("", got, want)
	}
}

func isText(v luart.Value) bool { return v.Kind() == luart.KindString || v.Kind() == luart.KindText }

func (c *comparison) tables(got, want luart.Value) {
	below := func(key string, got, want luart.Value) {
		c.path = append(c.path, key)
		c.compare(got, want)
		c.path = c.path[:len(c.path)-1]
	}
	for i := range max(got.Len(), want.Len()) {
		below(fmt.Sprintf("[%d]", i+1), got.Index(i), want.Index(i))
	}
	var keys []string
	fields := map[string][2]luart.Value{}
	for side, table := range []luart.Value{got, want} {
		for key, field := range table.Fields() {
			pair, known := fields[key]
			if !known {
				keys = append(keys, key)
			}
			if field.Kind() != luart.KindNull { // a script reads a null member as nil
				pair[side] = field
			}
			fields[key] = pair
		}
	}
	for _, key := range keys {
		below("."+key, fields[key][0], fields[key][1])
	}
}

// texts points, in text of several lines, at the first that differs.
func (c *comparison) texts(got, want string) {
	if got == want {
		return
	}
	sides := [2][]string{slices.Collect(strings.Lines(got)), slices.Collect(strings.Lines(want))}
	if len(sides[0]) <= 1 && len(sides[1]) <= 1 {
		c.differ("", luart.String(got), luart.String(want))
		return
	}
	for n := 0; ; n++ {
		var lines [2]luart.Value
		for i, side := range sides {
			if n < len(side) {
				lines[i] = luart.String(side[n])
			}
		}
		if lines[0] != lines[1] {
			c.differ(fmt.Sprintf(" line %d", n+1), lines[0], lines[1])
			return
		}
	}
}

func (c *comparison) differ(line string, got, want luart.Value) {
	where := strings.TrimLeft(strings.Join(c.path, "")+line+": ", ". :")
	c.found = append(c.found, fmt.Sprintf("%sgot %s, want %s", where, show(got), show(want)))
}

func show(v luart.Value) string {
	var lines []string
	for line := range strings.Lines(luart.Inspect(v)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return effect.Shorten(strings.Join(lines, " "), maxShown+1)
}
