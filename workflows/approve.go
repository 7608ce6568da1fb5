package workflows

import (
	"cmp"
	"context"
	"errors"

	"github.com/workflow-automator/wfa/guard"
)

// ApproveOptions say how a workflow is approved without a run.
type ApproveOptions struct {
	guard.Terms
	// Inputs gives the path inputs whose folders are granted.
	Inputs map[string]any
	// Approver stands in for the engine's.
	Approver guard.Approver
}

// Review compares a workflow with what was approved before.
func (e *Engine) Review(fileOrName string, inputs map[string]any) (*guard.Review, error) {
	return e.core.Review(fileOrName, inputs)
}

// Approve lets a workflow run unattended. It returns the review whenever one could be made.
func (e *Engine) Approve(ctx context.Context, fileOrName string, o ApproveOptions) (*guard.Approval, *guard.Review, error) {
	for {
		plan, err := e.core.PlanNamed(fileOrName, o.Inputs)
		if err != nil {
			return nil, nil, err
		}
		approval, review, err := e.core.Guard.Approve(ctx, plan, o.Terms, e.core.ApproverOr(o.Approver))
		if !errors.Is(err, guard.ErrEdited) {
			return approval, review, err
		}
	}
}

// ApproveShown approves a workflow on a yes to a review that a person saw earlier, such as on a web page.
// That counts only while the review has the same [guard.Review.Fingerprint]. The review is that of
// [status.Service.Profile], so the workflow's schedules keep the PATH that they were set up with.
func (e *Engine) ApproveShown(ctx context.Context, fileOrName, fingerprint string, terms guard.Terms) (*guard.Approval, error) {
	o := ApproveOptions{Terms: terms, Approver: yesTo(fingerprint)}
	target, err := e.core.Locate(fileOrName)
	if err != nil {
		return nil, err
	}
	there, err := e.core.AsScheduled(target.Path)
	if err != nil {
		return nil, err
	}
	approval, _, err := (&Engine{there}).Approve(ctx, target.Path, o)
	return approval, err
}

// Revoke withdraws a workflow's approval, here and on every cluster that wfa-worker sent it to. If a cluster
// cannot be reached, it returns the approval, which is revoked here, and an error. Call it again until it succeeds.
func (e *Engine) Revoke(fileOrName string) (*guard.Approval, error) {
	target, err := e.core.Locate(fileOrName)
	if err != nil {
		return nil, err
	}
	a, err := e.core.Guard.Revoke(target.Path)
	if a == nil {
		return nil, err
	}
	return a, cmp.Or(e.Bundles().Recall(target.Path), err)
}

// Supervise sets whether a person must confirm every step of an approved workflow.
// No worker has a person, so turning it on withdraws the workflow from clusters as [Engine.Revoke] does.
func (e *Engine) Supervise(fileOrName string, on bool) (*guard.Approval, error) {
	target, err := e.core.Locate(fileOrName)
	if err != nil {
		return nil, err
	}
	a, err := e.core.Guard.Supervise(target.Path, on)
	if err != nil || !on {
		return a, err
	}
	return a, e.Bundles().Recall(target.Path)
}

// Explain tells what the guard makes of a command line, and runs nothing. With
// a workflow, which may be "", its folder and header count.
func (e *Engine) Explain(line, fileOrName string) (*guard.Explanation, error) {
	if fileOrName == "" {
		return e.core.Guard.Explain(line, e.core.Dir)
	}
	plan, err := e.core.PlanNamed(fileOrName, nil)
	if err != nil {
		return nil, err
	}
	return plan.Explain(line)
}

// Login opens a window in which a person signs in at an address, for one workflow's
// browser alone. The engine's approver is asked when that is done, and about each site
// that it passed through. The result's Settled is the request of a run that waited for it.
func (e *Engine) Login(ctx context.Context, fileOrName, address string) (*guard.SignIn, error) {
	plan, err := e.core.PlanNamed(fileOrName, nil)
	if err != nil {
		return nil, err
	}
	return e.core.Guard.SignIn(ctx, plan, address, e.core.Approver)
}
