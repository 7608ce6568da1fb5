package plans

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/workflow-automator/wfa/guard/effect"
)

// The levels of Risk.
const (
	RiskLow    = "LOW"
	RiskMedium = "MEDIUM"
	RiskHigh   = "HIGH"
)

// Risk counts the places in a workflow's source that change something.
type Risk struct {
	Level string `json:"level"`
	// Score is commands + 2 × browser actions + file writes.
	Score          int `json:"score"`
	Commands       int `json:"commands"`
	BrowserActions int `json:"browser_actions"`
	FileWrites     int `json:"file_writes"`
	// Reason says what raised the level above the score's.
	Reason string `json:"reason,omitempty"`
}

func (r *Risk) count(e *effect.Effect) {
	if e.Command != nil {
		r.Commands++
	}
	if e.Browser && e.Changes {
		r.BrowserActions++
	}
	if e.Writes() {
		r.FileWrites++
	}
}

// Settle sets the score and level. alarming says why a hard rule speaks up, if one does.
func (r *Risk) Settle(alarming string, anyPublicSite bool) {
	r.Score = r.Commands + 2*r.BrowserActions + r.FileWrites
	switch {
	case alarming != "":
		r.Level, r.Reason = RiskHigh, alarming
	case r.Score >= 10:
		r.Level = RiskHigh
	case r.Score >= 5:
		r.Level = RiskMedium
	case anyPublicSite:
		r.Level, r.Reason = RiskMedium, "it may read any public site"
	default:
		r.Level = RiskLow
	}
}

// String shows the level, the score and the counts in one line.
func (r Risk) String() string {
	s := fmt.Sprintf("%s (%d): %s, %s, %s", r.Level, r.Score, english.Plural(r.Commands, "command", ""),
		english.Plural(r.BrowserActions, "browser action", ""), english.Plural(r.FileWrites, "file write", ""))
	if r.Reason != "" {
		s += "; " + r.Reason
	}
	return s
}
