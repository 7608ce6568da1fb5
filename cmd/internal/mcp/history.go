package mcp

import (
	"context"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/replay"
	"github.com/workflow-automator/wfa/stores"
)

const recentRuns = 20

func (s *server) offerHistory() {
	addTool(s, "workflowskill_runs", reads, "List the 20 newest runs, or give the full log of one with every step's output and error.", s.runs)
}

type runsArgs struct {
	Name   string `json:"workflow_name,omitempty" jsonschema:"list only this workflow's runs"`
	ID     string `json:"run_id,omitempty" jsonschema:"give this run's full log"`
	Status string `json:"status,omitempty" jsonschema:"list only runs that are success, failed, waiting, refused, running, cancelled or interrupted"`
}

type listedRun struct {
	ID              string    `json:"id"`
	Workflow        string    `json:"workflow"`
	Status          string    `json:"status"`
	Mode            string    `json:"mode"`
	StartedAt       time.Time `json:"started_at"`
	DurationMS      int64     `json:"duration_ms"`
	StepsExecuted   int       `json:"steps_executed"`
	StepsSkipped    int       `json:"steps_skipped"`
	TotalDurationMS int64     `json:"total_duration_ms"`
	Error           string    `json:"error_message,omitempty"`
}

func (s *server) runs(_ context.Context, _ guard.Approver, a runsArgs) (any, error) {
	if a.ID != "" {
		return either(s.engine.RunLog(a.ID))
	}
	runs, err := s.newest(a)
	if err != nil {
		return nil, err
	}
	list := []listedRun{}
	for _, run := range runs {
		log, err := s.engine.RunLog(run.ID)
		if err != nil {
			return nil, err
		}
		took := run.Duration.Milliseconds()
		list = append(list, listedRun{
			run.ID, run.Workflow, run.Status, run.Mode, run.Started, took, log.Summary.StepsExecuted, log.Summary.StepsSkipped, took, run.Error,
		})
	}
	return list, nil
}

// newest leaves out the direct calls of tools, unless they are asked for by name.
func (s *server) newest(a runsArgs) ([]stores.Run, error) {
	for limit := recentRuns; ; limit *= 10 {
		runs, err := s.engine.Runs(stores.RunQuery{Workflow: a.Name, Status: a.Status, Limit: limit})
		all := len(runs) < limit
		runs = slices.DeleteFunc(runs, func(run stores.Run) bool { return run.Mode == replay.ModeDirect && a.Name == "" })
		if all || len(runs) >= recentRuns {
			return runs[:min(len(runs), recentRuns)], err
		}
	}
}
