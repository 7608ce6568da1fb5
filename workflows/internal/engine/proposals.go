package engine

import (
	"context"
	"slices"

	"github.com/workflow-automator/wfa/workflows/workshop"
)

// PendingProposals lists the Workshop's pending proposals, one agent after another.
func (parts *Parts) PendingProposals(ctx context.Context) (pending []workshop.Proposal, err error) {
	w, err := parts.Workshop("")
	if err != nil {
		return nil, err
	}
	agents, err := w.Agents()
	for _, agent := range agents {
		if w, err = parts.Workshop(agent); err != nil {
			return nil, err
		}
		proposals, err := w.List(ctx)
		if err != nil {
			return nil, err
		}
		pending = append(pending, slices.DeleteFunc(proposals, func(p workshop.Proposal) bool { return p.Status != workshop.Pending })...)
	}
	return pending, err
}
