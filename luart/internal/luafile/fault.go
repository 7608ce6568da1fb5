package luafile

import (
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Blame ties an error that has no place yet to the call of a function.
func Blame(err error, name string, place effect.Place) *effect.Fault {
	fault := effect.AsFault(err, effect.KindScript)
	if fault.Line > 0 {
		return fault
	}
	if fault.File == "" {
		fault.Place = place
	}
	named := fault.Kind == effect.KindArgument || fault.Kind == effect.KindData
	if named && !strings.HasPrefix(fault.Message, name+": ") {
		fault.Message = name + ": " + fault.Message
	}
	return fault
}

// NeedsColon is the error of a method that was called with a dot.
func NeedsColon(method string) error {
	return effect.Faultf(effect.KindArgument, "a method needs a colon").Hintf("write x:%[1]s(…), not x.%[1]s(…)", method)
}

// Qualify returns the name by which scripts and messages know a member of a module. Either name may be empty.
func Qualify(module, member string) string {
	if module == "" || member == "" {
		return module + member
	}
	return module + "." + member
}
