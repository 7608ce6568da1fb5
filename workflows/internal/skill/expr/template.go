package expr

import (
	"context"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// maxText is the size of the longest text that a template makes.
const maxText = 64 << 20

// Template is a value of the file, in whose texts expressions may stand.
type Template struct {
	// At most one of whole, pieces and children is set. Otherwise the value is the literal.
	literal luart.Value
	whole   *Expr
	// pieces are joined as text.
	pieces []*Template
	// children are the items of an array or, with keys, the members of an object.
	children []*Template
	keys     []string
}

// Compile reads a value. A text that starts with $ is an expression, and one
// with ${…} in it a template. Within an array or object, a text stays as it is
// unless it starts or holds a reference, so that prices and JSON schemas pass.
func Compile(v luart.Value) (*Template, error) {
	if v.Kind() == luart.KindString {
		return compileText(v.String())
	}
	t := &Template{literal: v}
	add := func(child luart.Value) error {
		compiled, err := &Template{literal: child}, error(nil)
		if child.Kind() != luart.KindString || refers(child.String()) {
			compiled, err = Compile(child)
		}
		t.children = append(t.children, compiled)
		return err
	}
	for _, item := range v.Items() {
		if err := add(item); err != nil {
			return nil, err
		}
	}
	for key, member := range v.Fields() {
		t.keys = append(t.keys, key)
		if err := add(member); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func refers(text string) bool {
	for _, root := range Roots() {
		rest, starts := strings.CutPrefix(text, "$"+root)
		if starts && (rest == "" || !isWord(rest[0])) || strings.Contains(text, "${"+root) {
			return true
		}
	}
	return false
}

// Object is the template of an object with these members.
func Object(keys []string, members []*Template) *Template {
	return &Template{literal: luart.NewObject(0), keys: keys, children: members}
}

func compileText(text string) (*Template, error) {
	t := &Template{}
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			t.pieces = append(t.pieces, &Template{literal: luart.String(plain.String())})
			plain.Reset()
		}
	}
	rest := text
	if strings.HasPrefix(text, "$$") && !strings.HasPrefix(text, "$${") {
		return &Template{literal: luart.String(text[1:])}, nil
	}
	for {
		before, after, found := strings.Cut(rest, "${")
		if found && strings.HasSuffix(before, "$") {
			plain.WriteString(before + "{")
			rest = after
			continue
		}
		inner, after, closed := strings.Cut(after, "}")
		if !closed {
			break
		}
		plain.WriteString(before)
		if rest = after; inner == "" {
			plain.WriteString("${}")
			continue
		}
		e, err := Parse("$" + strings.TrimSpace(inner))
		if err != nil {
			return nil, err
		}
		flush()
		t.pieces = append(t.pieces, &Template{whole: e})
	}
	if len(rest) == len(text) && strings.HasPrefix(text, "$") {
		e, err := Parse(text)
		return &Template{whole: e}, err
	}
	plain.WriteString(rest)
	switch flush(); len(t.pieces) {
	case 0:
		t.literal = luart.String("")
	case 1:
		return t.pieces[0], nil
	}
	return t, nil
}

// Refs lists the references in t.
func (t *Template) Refs() (refs []Ref) {
	if t.whole != nil {
		return t.whole.refs
	}
	for _, parts := range [][]*Template{t.pieces, t.children} {
		for _, part := range parts {
			refs = append(refs, part.Refs()...)
		}
	}
	return refs
}

// Whole returns the reference that t consists of, if the source fixes all of it.
func (t *Template) Whole() Ref {
	if t.whole == nil || t.whole.root.op != "$" || len(t.whole.refs) != 1 || len(t.whole.refs[0]) != len(t.whole.root.operands)+1 {
		return nil
	}
	return t.whole.refs[0]
}

// Eval fills t in.
func (t *Template) Eval(ctx context.Context, s Scope) (luart.Value, error) {
	return t.fill(ctx, func(e *Expr) luart.Value { return e.root.eval(&s) })
}

// Sketch is what the source tells of t: each expression is an unknown value.
func (t *Template) Sketch() (luart.Value, error) {
	return t.fill(context.Background(), func(e *Expr) luart.Value { return luart.FromText(effect.Unknown(strings.TrimPrefix(e.source, "$"))) })
}

func (t *Template) fill(ctx context.Context, value func(*Expr) luart.Value) (luart.Value, error) {
	switch {
	case t.whole != nil:
		return value(t.whole), nil
	case t.pieces != nil:
		return t.join(ctx, value)
	case t.children == nil:
		return t.literal, nil
	}
	filled := luart.List()
	if t.keys != nil {
		filled = luart.NewObject(len(t.keys))
	}
	for i, child := range t.children {
		v, err := child.fill(ctx, value)
		switch {
		case err != nil:
			return v, err
		case t.keys != nil:
			filled.Set(t.keys[i], v)
		default:
			filled.Append(v)
		}
	}
	return filled, nil
}

func (t *Template) join(ctx context.Context, value func(*Expr) luart.Value) (luart.Value, error) {
	texts, size := make([]effect.Text, len(t.pieces)), 0
	for i, piece := range t.pieces {
		v := piece.literal
		if piece.whole != nil {
			v = value(piece.whole)
		}
		if v.Kind() == luart.KindUnknown {
			texts[i], _ = v.AsText()
			continue
		}
		text, err := Text(ctx, v)
		if size += len(text); size > maxText {
			err = effect.Faultf(effect.KindLimit, "a template makes more than %d MiB of text", maxText>>20)
		}
		if err != nil {
			return v, err
		}
		texts[i] = effect.Plain(text)
	}
	if err := luart.Reserve(ctx, size); err != nil {
		return luart.Value{}, err
	}
	return luart.FromText(effect.Join(texts...)), nil
}

// Template returns the template that consists of e.
func (e *Expr) Template() *Template { return &Template{whole: e} }
