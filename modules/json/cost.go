package json

import (
	stdjson "encoding/json"
	"math/big"
	"regexp"
	"strings"

	"github.com/workflow-automator/wfa/luart"
)

const (
	// slotSize is what a value takes in an array, and valueSize about what a small new one takes in all.
	slotSize, valueSize = 16, 48
	// maxRecursion is how deep a value may be that a built-in walks on Go's stack.
	maxRecursion = 10_000
	// endless is more bytes than any limit, and can be added up without overflow.
	endless = 1 << 50
)

// cost is about what one call of a jq built-in takes.
type cost struct {
	// bytes are allocated, and work counts the bytes that are looked at.
	bytes, work int
	// slow marks work that takes time, but says nothing of the size of a value.
	slow    bool
	tooDeep bool
}

// estimator returns nil for a built-in that costs no more than a copy of its input.
func estimator(name string) func(m *meter, input any, args []any) cost {
	switch name {
	case "tojson", "format", "_tohtml", "_touri", "_tocsv", "_totsv", "_tosh", "_tobase64":
		return func(m *meter, v any, _ []any) cost { return m.written(v) }
	case "tostring":
		return func(m *meter, v any, _ []any) cost {
			if _, isText := v.(string); isText {
				return cost{}
			}
			return m.written(v)
		}
	case "join":
		return func(_ *meter, v any, args []any) cost {
			return cost{bytes: itemSizes(v) + times(length(v), size(args[0]))}
		}
	case "add":
		return func(_ *meter, v any, _ []any) cost { return cost{bytes: itemSizes(v)} }
	case "flatten":
		return func(m *meter, v any, _ []any) cost {
			c := m.visited(v)
			c.bytes = c.work
			return c
		}
	case "sort", "unique", "min", "max":
		return func(m *meter, v any, _ []any) cost { return m.visited(v) }
	case "delpaths", "_delpaths":
		return func(m *meter, v any, args []any) cost {
			if length(args[0]) == 0 { // as after nearly every |=
				return cost{}
			}
			return m.visited([]any{v, args[0]})
		}
	case "_sort_by", "_group_by", "_unique_by", "_min_by", "_max_by", "bsearch":
		return func(m *meter, _ any, args []any) cost { return m.visited(args[0]) }
	case "contains", "inside":
		return func(m *meter, v any, args []any) cost {
			if !isContainer(v) {
				return cost{}
			}
			return m.visited([]any{v, args[0]})
		}
	case "indices", "index", "rindex":
		return func(m *meter, v any, args []any) cost {
			c := m.visited(args[0])
			if c.work += size(v); !isContainer(v) {
				c.bytes = size(v) * slotSize // text is searched as an array of characters
			}
			return c
		}
	case "_equal", "_notequal", "_less", "_lesseq", "_greater", "_greatereq":
		return func(m *meter, _ any, args []any) (c cost) {
			m.pair(&c, args[0], args[1], 0)
			return c
		}
	case "_add":
		return func(_ *meter, _ any, args []any) cost { return cost{bytes: size(args[0]) + size(args[1])} }
	case "_subtract":
		return func(m *meter, _ any, args []any) cost {
			if !isContainer(args[0]) {
				return cost{}
			}
			return m.visited([]any{args[0], args[1]})
		}
	case "_multiply":
		return func(m *meter, _ any, args []any) cost { return m.product(args[0], args[1]) }
	case "_divide", "_modulo":
		return func(_ *meter, _ any, args []any) cost { return pieces(args[0], args[1]) }
	case "split":
		return func(_ *meter, v any, args []any) cost { return pieces(v, args[0]) }
	case "explode":
		return func(_ *meter, v any, _ []any) cost { return cost{bytes: size(v) * slotSize} }
	case "fromjson":
		return func(_ *meter, v any, _ []any) cost {
			s, _ := v.(string)
			return cost{bytes: len(s) + (strings.Count(s, ",")+strings.Count(s, "{")+strings.Count(s, "["))*valueSize}
		}
	case "setpath", "_setpath":
		return func(_ *meter, v any, args []any) cost { return padding(v, args[0]) }
	case "transpose":
		return func(_ *meter, v any, _ []any) (c cost) {
			rows, _ := v.([]any)
			for _, row := range rows {
				c.bytes = max(c.bytes, times(len(rows), length(row)*slotSize))
			}
			return c
		}
	case "_match":
		return func(m *meter, v any, args []any) cost { return m.matches(v, args[0], args[1]) }
	case "tonumber":
		return func(_ *meter, v any, _ []any) cost { return cost{work: size(v), slow: true} }
	case "jn", "yn": // they loop as often as their first argument says
		return func(*meter, any, []any) cost { return cost{work: endless, slow: true} }
	}
	return nil
}

func times(a, b int) int { return int(min(float64(a)*float64(b), endless)) }

func isContainer(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// length counts the items of an array or the members of an object.
func length(v any) int {
	switch v := v.(type) {
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return 0
}

// size is what a copy of v takes, without the values in it.
func size(v any) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case stdjson.Number:
		return len(v)
	case *big.Int:
		return v.BitLen() / 3 // its digits
	}
	return length(v) * slotSize
}

// number is v as a count, or 0.
func number(v any) int {
	switch v := v.(type) {
	case int:
		return min(max(v, 0), endless)
	case float64:
		if v > 0 {
			return int(min(v, endless))
		}
	case stdjson.Number:
		f, _ := v.Float64() // infinite if it is too large
		return number(f)
	case *big.Int:
		f, _ := v.Float64()
		return number(f)
	}
	return 0
}

// each calls visit with the items of an array or the members of an object, until it returns false.
func each(v any, visit func(key string, item any) bool) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if !visit("", item) {
				return
			}
		}
	case map[string]any:
		for key, item := range v {
			if !visit(key, item) {
				return
			}
		}
	}
}

func itemSizes(v any) (total int) {
	each(v, func(_ string, item any) bool {
		total += size(item)
		return true
	})
	return total
}

// step counts one value of a walk, and reports whether the walk should go on.
func (m *meter) step(c *cost, depth int) bool {
	c.work += slotSize
	c.tooDeep = c.tooDeep || depth > maxRecursion
	if c.work%(1<<20) == 0 && m.Err() != nil {
		c.work = endless
	}
	return !c.tooDeep && c.work <= m.limit && c.bytes <= m.limit
}

// visited is the cost of looking at every value in v, as often as it occurs.
func (m *meter) visited(v any) (c cost) {
	m.walk(&c, v, 0, false)
	return c
}

// written is the cost of writing v as text.
func (m *meter) written(v any) (c cost) {
	m.walk(&c, v, 0, true)
	return c
}

func (m *meter) walk(c *cost, v any, depth int, writing bool) (more bool) {
	if s, isText := v.(string); writing && isText {
		c.bytes += luart.EscapedSize(s)
	} else if writing && !isContainer(v) {
		c.bytes += size(v)
	}
	if more = m.step(c, depth); more {
		each(v, func(key string, item any) bool {
			if writing {
				c.bytes += len(key) + len("null,")
			}
			more = m.walk(c, item, depth+1, writing)
			return more
		})
	}
	return more
}

// pair walks the parts that two values have in common, as a comparison or a merge does.
func (m *meter) pair(c *cost, left, right any, depth int) bool {
	switch l := left.(type) {
	case []any:
		r, _ := right.([]any)
		for i := range min(len(l), len(r)) {
			if !m.step(c, depth) || !m.pair(c, l[i], r[i], depth+1) {
				return false
			}
		}
	case map[string]any:
		r, _ := right.(map[string]any)
		for key, member := range r {
			if !m.step(c, depth) || !m.pair(c, l[key], member, depth+1) {
				return false
			}
		}
	}
	return true
}

// product is the cost of *, which repeats text, merges objects and multiplies big integers.
func (m *meter) product(left, right any) (c cost) {
	if _, isText := right.(string); isText {
		left, right = right, left
	}
	switch left.(type) {
	case string:
		c.bytes = times(size(left), number(right))
	case map[string]any:
		m.pair(&c, left, right, 0)
		c.bytes = c.work * valueSize / slotSize
	default:
		c.bytes = size(left) + size(right)
	}
	return c
}

// pieces is the cost of splitting text, or of dividing a big integer.
func pieces(v, separator any) cost {
	text, isText := v.(string)
	if between, ok := separator.(string); ok && isText {
		return cost{bytes: strings.Count(text, between) * valueSize}
	}
	return cost{bytes: size(v)}
}

// padding is the cost of the nulls that setpath puts before an index past the end of an array.
func padding(v, path any) (c cost) {
	steps, _ := path.([]any)
	c.tooDeep = len(steps) > maxRecursion
	for _, step := range steps[:min(len(steps), maxRecursion)] {
		items, _ := v.([]any)
		members, _ := v.(map[string]any)
		if key, named := step.(string); named {
			v = members[key]
		} else if i := number(step); i < len(items) {
			v = items[i]
		} else {
			v, c.bytes = nil, min(c.bytes+(i-len(items))*slotSize, endless)
		}
	}
	return c
}

// matchSize is about what jq makes of one match or capture: an object of four members.
const matchSize = 400

// matches is the cost of a search with a regular expression.
func (m *meter) matches(v, pattern, flags any) cost {
	text, _ := v.(string)
	source, _ := pattern.(string)
	options, _ := flags.(string)
	c := cost{work: times(len(text), len(source)+1), slow: true}
	perMatch := (1 + strings.Count(source, "(")) * matchSize
	if !strings.Contains(options, "g") || times(len(text), perMatch) < m.limit/4 {
		return c
	}
	// The matches might fill the memory, so they are counted first.
	if strings.Contains(options, "i") {
		source = "(?i)" + source
	}
	if compiled, err := regexp.Compile(source); err == nil {
		most := m.limit/perMatch + 1
		found, _ := luart.Detach(m.Context, func() int { return len(compiled.FindAllStringIndex(text, most)) })
		c.bytes = found * perMatch
	}
	return c
}
