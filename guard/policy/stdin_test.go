package policy

import (
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

func TestCodeOnStdinIsJudgedAndGrantedAsCodeInAnArgumentIs(t *testing.T) {
	j, err := NewJudge(Machine{Environ: []string{"PATH=/usr/bin:/bin"}}, t.TempDir(), Header{})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"python3", "python3 -", "perl", "node", "ruby", "env python3 -u", "python3 | cat"} {
		rule := func(code effect.Text) *Ruling {
			r, err := j.Rule(effect.Effect{Command: &effect.Command{Line: effect.Plain(line), Stdin: code}})
			if err != nil {
				t.Fatal(err)
			}
			return r
		}
		var grants Grants
		for _, n := range rule(effect.Plain("print(1)")).Needs {
			grants = append(grants, n.Grant)
		}
		for code, covered := range map[string]bool{"print(1)": true, "print(2)": false} {
			if lacks := j.Lacking(rule(effect.Plain(code)), j.NewSet(grants)); (lacks == nil) != covered {
				t.Errorf("%s with %s lacks %v", line, code, lacks)
			}
		}
		listed, err := j.ParseEntry(GrantCommand, grants[0].Value)
		if line == "python3" && (err != nil || j.Lacking(rule(effect.Plain("print(1)\n")), j.NewSet(listed)) != nil) {
			t.Errorf("as an entry of the header, %s gives %v, %v", grants[0].Value, listed, err)
		}
		if j.Lacking(rule(effect.Unknown("code")), j.NewSet(grants)) == nil {
			t.Errorf("%s: the plan grants code that it cannot see", line)
		}
		if line[0] == 'p' && line != "perl" && rule(effect.Plain(`exec("1")`)).Finding.Verdict != rules.Confirm {
			t.Errorf("%s: exec needs no CONFIRM", line)
		}
	}
}
