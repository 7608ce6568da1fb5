package guard

import (
	"os"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
)

// env is that of the workflow's programs.
func (j *judge) env() environ.Vars { return j.scope.Env }

// bash finds the shell on wfa's own PATH, whatever the command sets.
func (j *judge) bash() string { return j.env().Locate(j.dir, "bash", "/bin/bash") }

func (j *judge) missingProgram(name, dir string) *effect.Fault {
	fault := effect.Faultf(effect.KindCommand, "cannot find the program %q", name)
	fault.Code = 127
	path := absolute(dir, name) // a "~/" that is still there came from data
	info, err := os.Stat(path)
	switch named := strings.Contains(name, "/"); {
	case strings.ContainsAny(name, " \t"):
		return fault.Hintf(`give each word by itself, or the whole line as one string: shell.run(%q)`, name)
	case err == nil && !info.IsDir() && named:
		fault.Message, fault.Code = name+" is not executable", 126
		return fault.Hintf("run: chmod +x %s", quote(path))
	case err == nil && !info.IsDir():
		return fault.Hintf("to run the file in the workflow's folder, write %q", "./"+name)
	case named:
		return fault.Hintf("looked for %s", path)
	}
	return fault.Hintf("install it, or add its folder to PATH, which is %s", j.env().Get("PATH"))
}
