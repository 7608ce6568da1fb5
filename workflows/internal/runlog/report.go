package runlog

import (
	"cmp"
	"encoding/json"

	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// ReportFile holds a run's [workflow.Report]. A report contains data, so it is kept with the run's output and not in the audit.
const ReportFile = "report.json"

// SaveReport masks a report, and writes it to the run's [ReportFile].
func (l *Log) SaveReport(run *runner.Run, r workflow.Report) error {
	data, err := json.Marshal(r)
	if err == nil {
		l.Report, err = run.Keep(ReportFile, data)
	}
	return err
}

// applyReport joins each reported step to the gate's record of that step, if there is one.
func (l *Log) applyReport() {
	var r workflow.Report
	if json.Unmarshal(l.Report, &r) != nil {
		return
	}
	recorded := map[string][]*Step{}
	for _, step := range l.Steps {
		recorded[step.Name] = append(recorded[step.Name], step)
	}
	l.Steps = make([]*Step, len(r.Steps))
	for i, a := range r.Steps {
		step := &Step{Name: a.Name}
		if queue := recorded[a.Name]; len(queue) > 0 {
			step, recorded[a.Name] = queue[0], queue[1:]
		}
		step.ID, step.StepDetails, l.Steps[i] = a.Name, a.StepDetails, step
		step.Status, step.Reason, step.Attempts = cmp.Or(a.Status, step.Status), cmp.Or(a.Reason, step.Reason), max(a.Attempts, step.Attempts)
	}
	if l.Outputs == nil {
		l.Outputs = r.Outputs
	}
}
