package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The reference is generated from the declarations, and a test keeps it current.
func TestEveryFunctionHasACase(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	timed := map[string]bool{}
	files, _ := filepath.Glob("functions/*.lua")
	for _, file := range files {
		for _, match := range regexp.MustCompile(`(?:case\(|calls\(|times\[)"([^",]+)`).FindAllStringSubmatch(read(file), -1) {
			timed[match[1]] = true
		}
	}
	declared := regexp.MustCompile("(?m)^### `([\\w.:]+)\\(").FindAllStringSubmatch(read("../../docs/lua.md"), -1)
	if len(declared) < 100 {
		t.Fatalf("the reference seems to have only %d functions", len(declared))
	}
	for _, match := range declared {
		if !timed[match[1]] {
			t.Errorf("%s has no case in the folder functions", match[1])
		}
	}
}

func TestSteepGrowthIsMarked(t *testing.T) {
	var out strings.Builder
	disturbed := 5
	printGrowth(&out, func() (usual, tenfold caseTimes) {
		defer func() { disturbed = 1 }()
		return caseTimes{"linear": 3, "quadratic": 3, "tiny": 0}, caseTimes{"linear": 30 * disturbed, "quadratic": 300, "tiny": 45}
	})
	want := "linear 3 30 10.0 quadratic 3 300 100.0 STEEPER THAN LINEAR tiny 0 45 45.0"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got %s", got)
	}
}
