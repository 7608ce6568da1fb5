// Package status tells where workflows and runs stand: the list of them, the dashboard's
// pages, statistics and metrics. It changes nothing.
package status

import "github.com/workflow-automator/wfa/workflows/internal/engine"

// Service is safe for concurrent use. Get it from workflows.Engine.Status.
type Service struct{ parts *engine.Parts }

// New is for package workflows.
func New(parts *engine.Parts) *Service { return &Service{parts} }
