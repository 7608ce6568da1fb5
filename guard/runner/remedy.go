package runner

import (
	"fmt"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
)

// advise gives a fault remedies, with their words in its hint.
func (g *Guard) advise(fault *effect.Fault, remedies ...effect.Remedy) *effect.Fault {
	return g.settings.Wording.Advise(fault, remedies...)
}

// onFile is a remedy that concerns the workflow of a plan.
func onFile(do effect.Step, p *plans.Plan) effect.Remedy { return effect.Remedy{Do: do, File: p.File} }

// byApproving is a remedy that has the plan approved.
func byApproving(do effect.Step, p *plans.Plan) effect.Remedy {
	return effect.Remedy{Do: do, File: p.File, Force: p.Risk.Level == plans.RiskHigh}
}

// shortSeal is as much of a plan's seal as a person needs to give.
func shortSeal(p *plans.Plan) string { return fmt.Sprintf("%.*s", plans.MinSealPrefix, p.Seal) }

// firstSteps gives the ways to go on with a workflow that nobody has watched. bySeal is the one for a version that was reviewed elsewhere.
func (g *Guard) firstSteps(p *plans.Plan, bySeal effect.Step) []effect.Remedy {
	steps := []effect.Remedy{onFile(effect.DoWatch, p)}
	if !g.settings.NoSeals {
		steps = append(steps, effect.Remedy{Do: bySeal, File: p.File, Seal: shortSeal(p)})
	}
	return steps
}

// followUp is a remedy that goes on with the run.
func (run *Run) followUp(do effect.Step) effect.Remedy {
	if run.undoing {
		return effect.Remedy{Do: do, Run: run.origin(), Undo: true}
	}
	return run.byResuming(do, run.id())
}

// byResuming is a remedy that resumes the run with an id, on the machine that has its approval.
func (run *Run) byResuming(do effect.Step, id string) effect.Remedy {
	remedy := effect.Remedy{Do: do, Run: id}
	if remote := run.options.Remote; remote != nil {
		remedy.Via = remote.Resume
	}
	return remedy
}
