package template

import (
	"cmp"
	"fmt"
	"math/big"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	texttemplate "text/template"

	"github.com/dustin/go-humanize"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/internal/document"
)

// functions adds to the library's own, and replaces those that tell integers
// from floats, count from 0, or could make text without bound.
func (f *fill) functions() map[string]any {
	ordering := func(results ...int) func(a, b any) (bool, error) {
		return func(a, b any) (bool, error) {
			order, err := compare(a, b)
			return slices.Contains(results, order), err
		}
	}
	return map[string]any{
		"_pairs": f.pairs, "_values": f.values, "_call": f.call,
		"eq": equalsAny, "ne": func(a, b any) bool { return !equalsAny(a, b) },
		"lt": ordering(-1), "le": ordering(-1, 0), "gt": ordering(1), "ge": ordering(0, 1),
		"index": index, "slice": slice, "default": fallback,
		"fixed": fixed, "commas": commas, "bytes": byteSize, "truncate": truncate,
		"join": f.join, "printf": f.printf,
		"print":    f.changing(func(s string) string { return s }),
		"println":  f.changing(func(s string) string { return s + "\n" }),
		"upper":    f.changing(strings.ToUpper),
		"lower":    f.changing(strings.ToLower),
		"trim":     f.changing(strings.TrimSpace),
		"html":     f.changing(texttemplate.HTMLEscapeString),
		"js":       f.changing(texttemplate.JSEscapeString),
		"urlquery": f.changing(url.QueryEscape),
	}
}

// put adds text to the result of a function, within the bound on all of them.
func (f *fill) put(b *strings.Builder, s string) error {
	if f.made += len(s); f.made > document.MaxOutput {
		return document.TooLong()
	}
	if err := document.Grow(f.ctx, b, len(s)); err != nil {
		return err
	}
	b.WriteString(s)
	return nil
}

func (f *fill) changing(change func(string) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		s, err := f.join("", args)
		return change(s), err
	}
}

func (f *fill) join(separator string, list any) (string, error) {
	items, isList := list.([]any)
	if !isList && empty(list) {
		return "", nil
	} else if !isList {
		return "", mistake("join needs a list, not %.40q", text(list))
	}
	var b strings.Builder
	before := ""
	for _, item := range items {
		if err := cmp.Or(f.put(&b, before), f.put(&b, text(item))); err != nil {
			return "", err
		}
		before = separator
	}
	return b.String(), nil
}

// empty reports whether v is null or a table with nothing in it, which Lua cannot tell from a list.
func empty(v any) bool {
	object, isObject := v.(map[string]any)
	return v == null("") || isObject && len(object) == 0
}

// directive is one of string.format, whose widths have two digits at most.
var directive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^%[-+ #0]*\d{0,2}(?:\.\d{0,2})?[%svqdixXofeEgG]`) })

func (f *fill) printf(format string, args ...any) (string, error) {
	var b strings.Builder
	for {
		start := strings.IndexByte(format, '%')
		if start < 0 {
			err := f.put(&b, format)
			return b.String(), err
		}
		spec, piece := directive().FindString(format[start:]), "%"
		if spec == "" || spec != "%%" && len(args) == 0 {
			return "", mistake("printf has a bad directive, or no value for it, at %.12q", format[start:])
		}
		if spec != "%%" {
			var err error
			if piece, err = formatOne(spec, args[0]); err != nil {
				return "", err
			}
			args = args[1:]
		}
		if err := f.put(&b, format[:start]+piece); err != nil {
			return "", err
		}
		format = format[start+len(spec):]
	}
}

func formatOne(spec string, v any) (string, error) {
	verb := spec[len(spec)-1:]
	if strings.ContainsAny(verb, "svq") {
		return fmt.Sprintf(spec, text(v)), nil
	}
	n, err := numeric(v)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(verb, "dixXo") && !n.IsInf() {
		whole, _ := n.Int(nil)
		return fmt.Sprintf(strings.Replace(spec, "i", "d", 1), whole), nil
	}
	return fmt.Sprintf(spec, n), nil
}

func fixed(places int, v any) (string, error) {
	n, err := numeric(v)
	if err != nil {
		return "", err
	} else if places < 0 || places > 99 {
		return "", mistake("a number has 0 to 99 decimal places, not %d", places)
	}
	s := n.Text('f', places)
	if strings.Trim(s, "-0.") == "" {
		return strings.TrimPrefix(s, "-"), nil
	}
	return s, nil
}

func commas(places int, v any) (string, error) {
	s, err := fixed(places, v)
	digits := strings.TrimPrefix(s, "-")
	whole, _, _ := strings.Cut(digits, ".")
	n, finite := new(big.Int).SetString(whole, 10)
	if !finite || n.Sign() < 0 {
		return s, err
	}
	return s[:len(s)-len(digits)] + humanize.BigComma(n) + digits[len(whole):], nil
}

func byteSize(v any) (string, error) {
	n, err := numeric(v)
	if err != nil {
		return "", err
	}
	size, _ := new(big.Float).Abs(n).Uint64()
	if n.Sign() < 0 {
		return "-" + humanize.Bytes(size), nil
	}
	return humanize.Bytes(size), nil
}

func truncate(length int, v any) string { return effect.Shorten(text(v), length) }

func fallback(otherwise, v any) any {
	if v == null("") || v == "" {
		return otherwise
	}
	return v
}

func index(v any, keys ...any) any {
	for _, key := range keys {
		var found any = null("")
		switch table := v.(type) {
		case map[string]any:
			if field, ok := table[text(key)]; ok {
				found = field
			}
		case []any:
			if i, ok := key.(int); ok && i >= 1 && i <= len(table) {
				found = table[i-1]
			}
		}
		v = found
	}
	return v
}

// slice returns the items from first to last, as far as the list has them.
func slice(list any, first, last int) ([]any, error) {
	items, isList := list.([]any)
	if !isList && !empty(list) {
		return nil, mistake("slice needs a list, not %.40q", text(list))
	}
	last = min(max(last, 0), len(items))
	return items[min(max(first, 1)-1, last):last], nil
}

func equalsAny(a any, others ...any) bool {
	return slices.ContainsFunc(others, func(b any) bool {
		order, err := compare(a, b)
		return err == nil && order == 0 || err != nil && reflect.DeepEqual(cmp.Or(a, any(null(""))), cmp.Or(b, any(null(""))))
	})
}

func compare(a, b any) (int, error) {
	if x, y := exactly(a), exactly(b); x != nil && y != nil {
		return x.Cmp(y), nil
	}
	x, xIsText := a.(string)
	if y, yIsText := b.(string); xIsText && yIsText {
		return strings.Compare(x, y), nil
	}
	return 0, mistake("only two numbers or two texts have an order")
}
