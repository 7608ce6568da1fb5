// Package bundle signs an approved workflow for other machines, and runs it there on that approval.
// How it gets there is the caller's business; wfa-worker uses Temporal.
package bundle

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"github.com/workflow-automator/wfa/workflows/internal/engine"
)

// Service is safe for concurrent use. Get it from workflows.Engine.Bundles.
type Service struct{ parts *engine.Parts }

// New is for package workflows.
func New(parts *engine.Parts) *Service { return &Service{parts} }

// Name tells this engine's data folder, with its runs, from every other.
func (sv *Service) Name() (string, error) {
	host, _ := os.Hostname() // the random part alone is enough
	host, _, _ = strings.Cut(host, ".")
	name, err := sv.parts.Store.Constant("name", []byte(host+"-"+strings.ToLower(rand.Text()[:6])))
	return string(name), err
}

// OutsideRun refuses if a workflow started this process, which may then decide nothing in a person's place.
func (sv *Service) OutsideRun() error { return sv.parts.Guard.OutsideRun() }

// FlushAlerts sends the alerts that could not be sent before, and escalations that are due, as a daemon does.
func (sv *Service) FlushAlerts(ctx context.Context) error {
	_, err := sv.parts.Alerts.Flush(ctx)
	return err
}
