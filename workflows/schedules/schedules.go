// Package schedules lists, sets and pauses the schedules and triggers of workflows, and says
// what could keep them from running. The daemon of package workflows runs them.
package schedules

import "github.com/workflow-automator/wfa/workflows/internal/engine"

// Service is safe for concurrent use. Get it from workflows.Engine.Schedules.
type Service struct{ parts *engine.Parts }

// New is for package workflows.
func New(parts *engine.Parts) *Service { return &Service{parts} }
