package pinned

import (
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
)

const module = "github.com/workflow-automator/wfa"

// Both return types of the same names. They differ in the order of two fields behind a pointer.
func released() reflect.Type {
	type frame struct{ Pc, Base int }
	type state struct{ Frames []*frame }
	return reflect.TypeFor[state]()
}

func changed() reflect.Type {
	type frame struct{ Base, Pc int }
	type state struct{ Frames []*frame }
	return reflect.TypeFor[state]()
}

func TestCheck(t *testing.T) {
	at := func(path, version string) *debug.Module { return &debug.Module{Path: path, Version: version} }
	replaced := func(version string, by *debug.Module) *debug.Module {
		return &debug.Module{Path: module, Version: version, Replace: by}
	}
	const differs = "built with a copy whose private types differ"
	for name, c := range map[string]struct {
		linked *debug.Module
		types  reflect.Type
		want   string
	}{
		"the version":            {at(module, "v1.0.0"), released(), ""},
		"a later one":            {at(module, "v1.0.1"), released(), "built with v1.0.1; put this line in go.mod"},
		"replaced by ours":       {replaced("v1.0.1", at(module, "v1.0.0")), released(), ""},
		"replaced by an older":   {replaced("v1.0.0", at(module, "v0.9.0")), released(), "built with v0.9.0"},
		"a folder":               {replaced("v1.0.0", at("../copy", "(devel)")), released(), ""},
		"a changed folder":       {replaced("v1.0.0", at("../copy", "(devel)")), changed(), differs},
		"a changed fork":         {replaced("v1.0.0", at("example.com/fork", "v1.0.0")), changed(), differs},
		"no information":         {at("example.com/other", "v2.0.0"), released(), ""},
		"changed and not listed": {at("example.com/other", "v1.0.0"), changed(), differs},
	} {
		library := Library{module, "v1.0.0", Layout(module, released()), []reflect.Type{c.types}}
		err := library.check([]*debug.Module{c.linked})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
