package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	workflowapi "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/bundle"
)

const (
	// lookEvery is how often a command that waits for a run looks whether that waits for a person.
	lookEvery = 500 * time.Millisecond
	// statusQueued is that of a run which no worker has taken.
	statusQueued = "queued"
)

// cluster is Temporal as the commands see it.
type cluster struct{ client.Client }

// unreachable makes a fault of an error from Temporal.
func unreachable(err error) *effect.Fault {
	if fault, ok := errors.AsType[*effect.Fault](err); ok {
		return fault
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return effect.Faultf(effect.KindNetwork, "the cluster did not do it: %s", line).Hintf("see that Temporal and at least one worker are up")
}

func noRun(id string) error {
	return effect.Faultf(effect.KindUsage, "the cluster has no run %q", id).Hintf("list them with: wfa-worker runs")
}

func (c cluster) tell(ctx context.Context, id, kind string, news, initial any) error {
	_, err := c.SignalWithStartWorkflow(ctx, id, signalName, news, client.StartWorkflowOptions{TaskQueue: homeQueue}, kind, initial)
	return err
}

func (c cluster) notify(ctx context.Context, workflow string, n notice) error {
	return c.tell(ctx, ledgerID(workflow), ledgerType, n, ledger{})
}

// seed offers the state of this machine, which counts only if the cluster has none yet.
func (c cluster) seed(ctx context.Context, p *bundle.Parcel) error {
	if len(p.State) == 0 {
		return nil
	}
	if fault := fits("the state on this machine", p.State); fault != nil {
		return fault
	}
	return c.notify(ctx, p.Plan.Workflow, notice{Seed: p.State})
}

func (c cluster) start(ctx context.Context, id string, j job) error {
	if fault := fits("the bundle with its inputs", j); fault != nil {
		return fault
	}
	_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: homeQueue, WorkflowExecutionErrorWhenAlreadyStarted: true,
		Memo: map[string]any{memoKey: summary{Workflow: j.Workflow, Status: stores.StatusRunning}},
	}, runType, j)
	return err
}

func summaryOf(info *workflowapi.WorkflowExecutionInfo) summary {
	var s summary
	decode(info.GetMemo().GetFields()[memoKey], &s)
	s.ID, s.Started = info.GetExecution().GetWorkflowId(), info.GetStartTime().AsTime()
	if status := info.GetStatus(); status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && status != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		s.Status, s.Reason = stores.StatusInterrupted, "Temporal has it as "+strings.ToLower(status.String())
	}
	return s
}

// decode leaves value as it is if the payload is missing or not wfa's.
func decode(payload *common.Payload, value any) {
	_ = converter.GetDefaultDataConverter().FromPayload(payload, value)
}

func (c cluster) describe(ctx context.Context, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	described, err := c.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return nil, err
	}
	return described.RawResponse, nil
}

// look returns how a run stands now, and the id of Temporal's execution while that is open.
func (c cluster) look(ctx context.Context, id string) (o *outcome, open string, err error) {
	described, err := c.describe(ctx, id)
	info := described.GetWorkflowExecutionInfo()
	if notFound(err) || err == nil && info.GetType().GetName() != runType {
		return nil, "", noRun(id)
	} else if err != nil {
		return nil, "", err
	}
	o = &outcome{summary: summaryOf(info)}
	execution := info.GetExecution().GetRunId()
	switch info.GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return o, "", c.GetWorkflow(ctx, id, execution).Get(ctx, o)
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
	default:
		return o.fail(effect.Faultf(effect.KindInterrupted, "%s", o.Reason)), "", nil
	}
	if o.Status == stores.StatusWaiting {
		err = ask(ctx, c, id, &standing{Outcome: o})
		return o, execution, err
	}
	o.Status = statusQueued
	for _, pending := range described.GetPendingActivities() {
		if pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			o.Status = stores.StatusRunning
		}
		for _, payload := range pending.GetHeartbeatDetails().GetPayloads() {
			decode(payload, &o.place)
		}
	}
	return o, execution, nil
}

// await returns once a run has ended or waits for a person. Until then, seen is told how it stands.
func (c cluster) await(ctx context.Context, id string, seen func(*outcome)) (*outcome, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	ended := make(chan *outcome, 1)
	go func() {
		if o := new(outcome); c.GetWorkflow(ctx, id, "").Get(ctx, o) == nil { // any trouble shows at the next look
			ended <- o
		}
	}()
	for tick := time.Tick(lookEvery); ; {
		select {
		case o := <-ended:
			return o, nil
		case <-tick:
		}
		var o *outcome
		if err := persist(ctx, func(ctx context.Context) (err error) { o, _, err = c.look(ctx, id); return err }); err != nil {
			return nil, err
		}
		if o.Status != statusQueued && o.Status != stores.StatusRunning {
			return o, nil
		}
		seen(o)
	}
}

// resume has the worker that holds a run's journal go on with it.
func (c cluster) resume(ctx context.Context, id string, answers guard.Answers) error {
	o, open, err := c.look(ctx, id)
	switch {
	case err != nil:
		return err
	case o.Status == stores.StatusWaiting:
		if err := c.SignalWorkflow(ctx, id, open, signalName, answers); err != nil {
			return err
		}
		// Its end, which is a continuing as new, shows that the answer was taken.
		_ = c.GetWorkflow(ctx, id, open).GetWithOptions(ctx, nil, client.WorkflowRunGetOptions{DisableFollowingRuns: true})
		return ctx.Err()
	case open != "":
		return effect.Faultf(effect.KindUsage, "run %s is still going", id)
	case o.Status == stores.StatusSuccess:
		return effect.Faultf(effect.KindUsage, "run %s has succeeded, so nothing is left to resume", id)
	case o.Run == "":
		return effect.Faultf(effect.KindUsage, "run %s never started", id).Hintf("start it anew with: wfa-worker submit %s", o.Workflow)
	}
	var was standing
	if err := ask(ctx, c, id, &was); err != nil {
		return err
	}
	return c.start(ctx, id, was.Job.resumed(o, answers))
}

// list returns up to limit runs, of one workflow or for "" of all.
func (c cluster) list(ctx context.Context, workflow string, waiting bool, limit int) ([]summary, error) {
	query := fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus != 'ContinuedAsNew'", runType)
	if waiting {
		query += " AND ExecutionStatus = 'Running'"
	}
	if workflow != "" {
		query += fmt.Sprintf(" AND WorkflowId STARTS_WITH '%s'", idPrefix(workflow))
	}
	runs, seen := []summary{}, map[string]bool{}
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, info := range page.GetExecutions() {
			s := summaryOf(info)
			if !seen[s.ID] && len(runs) < limit && (workflow == "" || s.Workflow == workflow) && (!waiting || s.Status == stores.StatusWaiting) {
				runs = append(runs, s)
			}
			seen[s.ID] = true
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 || len(runs) == limit {
			return runs, nil
		}
	}
}
