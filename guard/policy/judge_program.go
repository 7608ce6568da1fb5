package policy

import (
	"os"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
)

// Env returns the environment that the workflow's programs get.
func (j *Judge) Env() environ.Vars { return j.Scope.Env }

// Bash finds the shell on wfa's own PATH, whatever the command sets.
func (j *Judge) Bash() string { return j.Env().Locate(j.Dir, "bash", "/bin/bash") }

// MissingProgram returns the fault for a program that cannot be started from dir, with a hint at the likely cause.
func (j *Judge) MissingProgram(name, dir string) *effect.Fault {
	fault := effect.Faultf(effect.KindCommand, "cannot find the program %q", name)
	fault.Code = 127
	path := Absolute(dir, name) // a "~/" that is still there came from data
	info, err := os.Stat(path)
	switch named := strings.Contains(name, "/"); {
	case strings.ContainsAny(name, " \t"):
		return fault.Hintf(`give each word by itself, or the whole line as one string: shell.run(%q)`, name)
	case err == nil && !info.IsDir() && named:
		fault.Message, fault.Code = name+" is not executable", 126
		return fault.Hintf("run: chmod +x %s", Quote(path))
	case err == nil && !info.IsDir():
		return fault.Hintf("to run the file in the workflow's folder, write %q", "./"+name)
	case named:
		return fault.Hintf("looked for %s", path)
	}
	return fault.Hintf("install it, or add its folder to PATH, which is %s", j.Env().Get("PATH"))
}
