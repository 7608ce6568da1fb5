// Package pinned checks the version of a library whose private parts wfa uses. wfa's go.mod gives only
// the lowest version, so a program that embeds wfa may be built with another.
//
// It imports nothing of wfa, and every package may import it.
package pinned

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"runtime/debug"
	"strings"
)

// Library is a module of which wfa needs one exact version.
type Library struct {
	Module, Version string
	// Layout is what the function [Layout] returns for Types in that version.
	Layout string
	// Types are the library's types through which wfa reaches private fields.
	Types []reflect.Type
}

// Check fails if the program was built with another version of the library. A fork, a local
// folder and a build without module information have no version. There the layout must match.
func (l Library) Check() error {
	info, _ := debug.ReadBuildInfo()
	return l.check(cmp.Or(info, new(debug.BuildInfo)).Deps)
}

func (l Library) check(linked []*debug.Module) error {
	var version string
	for _, dep := range linked {
		// Go gives a folder the version "(devel)".
		if used := cmp.Or(dep.Replace, dep); dep.Path == l.Module && used.Path == l.Module && strings.HasPrefix(used.Version, "v") {
			version = used.Version
		}
	}
	if version == l.Version || version == "" && l.Layout == Layout(l.Module, l.Types...) {
		return nil
	}
	return fmt.Errorf("wfa needs %s %s, and this program was built with %s; put this line in go.mod and build again: replace %[1]s => %[1]s %[2]s",
		l.Module, l.Version, cmp.Or(version, "a copy whose private types differ"))
}

// Layout returns a hash of the names, types and order of the fields in the given types, and in all
// of the module's types that those lead to. It is the same on every platform.
func Layout(module string, types ...reflect.Type) string {
	hash, seen := fnv.New64a(), map[reflect.Type]bool{}
	for _, t := range types {
		describe(hash, module, t, seen)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

func describe(w io.Writer, module string, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprintln(w, t, t.Kind())
	if seen[t] || t.PkgPath() != "" && !strings.HasPrefix(t.PkgPath(), module) {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		describe(w, module, t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			fmt.Fprintln(w, field.Name)
			describe(w, module, field.Type, seen)
		}
	}
}
