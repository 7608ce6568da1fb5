package replay

import (
	"github.com/workflow-automator/wfa/guard"
)

// The modes in which a run is admitted, as its first record shows them.
const (
	ModeSupervised = "supervised"
	ModeAttended   = "attended"
	ModeHeadless   = "headless"
	ModeSeal       = "by seal"
	ModeDirect     = "direct call"
	ModeDev        = "dev"
	ModeDry        = "dry run"
	ModeRepl       = "repl"
	ModeTest       = "test"
	ModeSystem     = "system" // wfa's own effects
)

// ByEvent reports whether a run's cause is a trigger, whose event stays in its queue until a run starts.
func ByEvent(cause string) bool { return cause == "file" || cause == "webhook" }

// WasApproved reports, of the record that starts a run, whether a person had let
// that version of the workflow run: with an approval, or by giving its seal.
func WasApproved(start guard.Detail) bool { return start.ApprovedBy != "" || start.Mode == ModeSeal }
