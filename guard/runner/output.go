package runner

import (
	"cmp"

	"github.com/workflow-automator/wfa/guard/internal/runlog"
)

// MinOutput is the least that [Settings.MaxOutput] may be set to.
const MinOutput = runlog.MinLimit

func (s Settings) outputLimit() int64 {
	return max(cmp.Or(s.MaxOutput, runlog.DefaultLimit), MinOutput)
}
