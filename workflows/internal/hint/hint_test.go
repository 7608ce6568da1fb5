package hint

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
)

func TestSay(t *testing.T) {
	for want, remedy := range map[string]effect.Remedy{
		"grant it with: wfa approve 'my RUN.lua' --force --seal abc": {Do: effect.DoGrant, File: "my RUN.lua", Force: true, Seal: "abc"},
		"go on with: wfa resume r1":                                  {Do: effect.DoGoOn, Run: "r1"},
		"try the rest again with: wfa undo r1":                       {Do: effect.DoFinishUndo, Run: "r1", Undo: true},
		"answer with: other resume r1 --yes (or --no)":               {Do: effect.DoAnswer, Run: "r1", Via: "other resume r1"},
	} {
		if got := Say(remedy); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryStepHasWordsAndTheGuardHasNoCommands(t *testing.T) {
	command := regexp.MustCompile(`\bwfa (approve|run|resume|undo|plan|list|pending|supervise|secret|data|doctor|schedule)\b`)
	steps := 0
	err := filepath.WalkDir("../../../guard", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if text, ok := node.(*ast.BasicLit); ok && command.MatchString(text.Value) {
				t.Errorf("%s has the command in %s; give the fault a remedy instead", path, text.Value)
			}
			if spec, ok := node.(*ast.ValueSpec); ok && filepath.Base(path) == "remedy.go" && strings.HasPrefix(spec.Names[0].Name, "Do") {
				step, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				if steps++; texts[effect.Step(step)] == "" {
					t.Errorf("%s has no words", spec.Names[0].Name)
				}
			}
		}
		return nil
	})
	if err != nil || steps != len(texts) {
		t.Errorf("%d steps and %d texts: %v", steps, len(texts), err)
	}
}
