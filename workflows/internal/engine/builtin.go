package engine

import (
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// BuiltinPrefix and a name make the path of a job of wfa's own. No file has such a path, so no workflow can pass for one.
const BuiltinPrefix = "wfa:"

// IsBuiltin reports whether a path is that of a job of wfa's own.
func IsBuiltin(path string) bool { return strings.HasPrefix(path, BuiltinPrefix) }

// NotAWorkflow is the error for taking such a job for a file.
func NotAWorkflow(path string) error {
	name := strings.TrimPrefix(path, BuiltinPrefix)
	return effect.Faultf(effect.KindUsage, "%s is built into wfa, and has no file to run, approve or reschedule", name).
		Hintf("run it with: wfa %s", strings.Replace(name, "-", " ", 1))
}
