package value

import (
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/workflow-automator/wfa/luart/internal/unparse"
)

const (
	inspectWidth  = 72      // the longest table that stays on one line
	inspectDepth  = 32      // deeper tables are elided
	inspectValues = 10_000  // so are the values after these
	inspectText   = 1 << 20 // and the text after so many bytes
)

// Inspect writes v for a person to read, much as Lua source would.
func Inspect(v Value) string {
	in := inspector{left: inspectValues, textLeft: inspectText}
	return in.value(v, "")
}

type inspector struct {
	open           []*lua.LTable
	left, textLeft int
}

func (in *inspector) value(v Value, indent string) string {
	in.left--
	switch t := Table(v); {
	case v.Kind() == KindString:
		return strconv.Quote(in.text(v))
	case v.Kind() == KindFunction:
		return "<function>"
	case t == nil:
		return in.text(v)
	case slices.Contains(in.open, t):
		return "<cycle>"
	case len(in.open) == inspectDepth:
		return "{…}"
	}
	in.open = append(in.open, Table(v))
	entries := in.entries(v, indent+"  ")
	in.open = in.open[:len(in.open)-1]
	if len(entries) == 0 {
		return "{}"
	}
	if line := strings.Join(entries, ", "); len(indent)+len(line) <= inspectWidth && !strings.Contains(line, "\n") {
		return "{ " + line + " }"
	}
	return "{\n  " + indent + strings.Join(entries, ",\n  "+indent) + ",\n" + indent + "}"
}

func (in *inspector) text(v Value) string {
	s := v.String()
	if len(s) > in.textLeft {
		s = s[:max(in.textLeft, 0)] + "…"
	}
	in.textLeft -= len(s)
	return s
}

func (in *inspector) entries(v Value, indent string) []string {
	var entries []string
	for key, field := range Members(v) {
		if in.left <= 0 || in.textLeft <= 0 {
			return append(entries, "…")
		}
		var prefix string
		switch {
		case key.lv == lua.LNumber(len(entries)+1):
		case key.Kind() == KindString && unparse.IsName(key.String()):
			prefix = key.String() + " = "
		default:
			prefix = "[" + in.value(key, indent) + "] = "
		}
		entries = append(entries, prefix+in.value(field, indent))
	}
	return entries
}
