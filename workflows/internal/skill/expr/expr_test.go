package expr

import (
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

func decoded(t testing.TB, text string) luart.Value {
	t.Helper()
	v, err := luart.DecodeJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func scope(t testing.TB) Scope {
	return Scope{
		Inputs: decoded(t, `{"n": 3, "s": "Hello", "none": null, "empty": [], "tags": ["a", 2, null], "o": {"k-1": 1, "length": 9}, "big": 9007199254740993}`),
		Steps:  decoded(t, `{"a": {"output": null}}`), Item: decoded(t, `{"rows": [[1, 2], [3, 4]]}`), Index: luart.Int(1),
	}
}

func shown(v luart.Value) string {
	if v.Kind() == luart.KindNil {
		return "undefined"
	}
	text, _ := luart.EncodeJSON(v, "")
	return text.String()
}

var values = map[string]string{
	`$inputs.n`: `3`, `$inputs.nope.deeper`: `undefined`, `$inputs.none`: `null`, `$inputs.big`: `9007199254740993`,
	`$item.rows[$index][0]`: `3`, `$item.rows.0.1`: `2`, `$item.rows[2]`: `undefined`, `$item.rows[-1]`: `undefined`, `$item.rows[0.5]`: `undefined`,
	`$inputs.o["k-1"]`: `1`, `$inputs.o.length`: `9`, `$inputs.tags.length`: `3`, `$inputs.s.length`: `undefined`,
	`$inputs.none == null`: `true`, `$inputs.nope == null`: `false`, `$steps.a.output == null`: `true`,
	`$inputs.n == "3"`: `false`, `$inputs.n == 3.0`: `true`, `$inputs.n != -3`: `true`, `$inputs.s == 'H\ello'`: `true`,
	`$inputs.n >= "3"`: `true`, `$inputs.n > 3`: `false`, `$inputs.n <= 3`: `true`, `$inputs.s < 1`: `true`, `$inputs.none >= 0`: `true`, `$index < true`: `false`,
	`$inputs.s contains "ELL"`: `true`, `$inputs.tags contains "A"`: `false`, `$inputs.tags contains 2`: `true`, `$inputs.tags contains null`: `true`,
	`$inputs.none contains "x"`: `false`, `$inputs.o contains "k-1"`: `false`, `$inputs.n contains 3`: `true`,
	`$index == 1 || $index == 2 && false`: `true`, `$index && ($index == 1 || $index == 2) && false`: `false`,
	`$inputs.s && !$inputs.empty`: `true`, `$inputs.none || $inputs.s`: `true`, `$index && !!$inputs.o`: `true`,

	`plain`: `"plain"`, ``: `""`, `$$5`: `"$5"`, `5$ or $inputs.n`: `"5$ or $inputs.n"`, `a ${} b ${`: `"a ${} b ${"`,
	`${inputs.n}`: `3`, `${inputs.tags}`: `["a",2,null]`, `${index == 1}`: `true`, `${inputs.n}${index}`: `"31"`,
	`<${inputs.tags}|${inputs.none}|${inputs.nope}|${inputs.s}>`: `"<[\"a\",2,null]|||Hello>"`,
	`$${HOME}`: `"${HOME}"`, `$${HOME} and ${inputs.n}`: `"${HOME} and 3"`, `a $${b}`: `"a ${b}"`,
}

func TestValues(t *testing.T) {
	for source, want := range values {
		template, err := Compile(luart.String(source))
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got, err := template.Eval(t.Context(), scope(t)); err != nil || shown(got) != want {
			t.Errorf("%s gave %s, %v; want %s", source, shown(got), err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	for source, want := range map[string]bool{`$inputs.empty`: true, `!$inputs.empty`: true, `$inputs.empty.length`: false, `""`: false, `$inputs.none`: false} {
		if e, err := Parse(source); err != nil || e.Holds(scope(t)) != want {
			t.Errorf("%s is not %v: %v", source, want, err)
		}
	}
}

func TestOnlyReferencesCountWithinAValue(t *testing.T) {
	template, err := Compile(decoded(t, `{"$ref": "$5", "a": ["$index", "n=${inputs.n}", "${HOME}", "$items"], "gone": "$inputs.nope", "kept": null}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := template.Eval(t.Context(), scope(t)); shown(got) != `{"$ref":"$5","a":[1,"n=3","${HOME}","$items"],"kept":null}` {
		t.Error(shown(got))
	}
}

func TestSketchKeepsWhatIsFixed(t *testing.T) {
	template, _ := Compile(luart.String("https://example.com/${item.id}.json"))
	sketch, err := template.Sketch()
	if text, _ := sketch.AsText(); err != nil || text.Prefix() != "https://example.com/" || text.String() != "https://example.com/‹item.id›.json" {
		t.Errorf("%v, %v", text, err)
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		`$input.x`: `did you mean "inputs"`, `$inputs.a + 1`: "no arithmetic", `$steps.my-step.output`: "goes in brackets", `$item.trim()`: "no calls",
		`$item == open`: "text is in quotes", `$item = 1`: "compare with ==", `$index < 1 < 2`: "join comparisons", `$item == "a`: "no closing",
		`$item[0`: "needs ]", `$item.`: "needs a name", `$item &&`: "needs a value", `a ${nope}`: "no $nope", `$item containsx 1`: "needs the end",
		"$item && " + strings.Repeat("(", 101) + "1": "nests more than 100", "$item && " + strings.Repeat("!", 10_000) + "1": "nests more than 100",
		"$item" + strings.Repeat(".a", 10_000): "longer than 16 KiB",
	} {
		_, err := Compile(luart.String(source))
		if err == nil {
			t.Errorf("%.40s was accepted", source)
		} else if fault := effect.AsFault(err, ""); !strings.Contains(fault.Message+fault.Hint, want) {
			t.Errorf("%.40s: %s (%s), want %s", source, fault.Message, fault.Hint, want)
		}
	}
}

// FuzzCompile holds that what compiles also evaluates, and that brackets change no expression.
func FuzzCompile(f *testing.F) {
	for source := range values {
		f.Add(source)
	}
	s := scope(f)
	f.Fuzz(func(t *testing.T, source string) {
		if template, err := Compile(luart.String(source)); err == nil {
			if _, err := template.Sketch(); err != nil {
				t.Fatal(err)
			}
			_, _ = template.Eval(t.Context(), s) // text that is too long, or a number past JSON's range, is an error
		}
		e, err := Parse(source)
		if err != nil {
			return
		}
		if wrapped, err := Parse("(" + source + ")"); err == nil && wrapped.Eval(s) != e.Eval(s) {
			t.Errorf("%s differs in brackets", source)
		}
	})
}
