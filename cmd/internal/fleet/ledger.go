package fleet

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
)

// A workflow that lives on starts a fresh history at either figure. Temporal's own limits are
// 51,200 events, 50 MB and 2,000 updates, but a worker that takes over replays all there is.
const (
	freshAfterEvents = 300
	freshAfterBytes  = 4 << 20
)

func historyFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > freshAfterEvents || info.GetCurrentHistorySize() > freshAfterBytes || info.GetContinueAsNewSuggested()
}

// ledger is what all workers must agree on about one workflow.
type ledger struct {
	// State is nil until it is seeded or first changed.
	State approvals.Values `json:"state"`
	// Revoked voids the approvals that were given up to that time.
	Revoked time.Time `json:"revoked,omitzero"`
	// Budgets are by the time of their approval, in Unix nanoseconds.
	Budgets map[int64]budget `json:"budgets,omitempty"`
}

type budget struct {
	// Spent counts the runs in the cluster, and Left is what the approval still had when it was last signed.
	Spent   int       `json:"spent"`
	Left    int       `json:"left_when_signed"`
	Tokens  int64     `json:"tokens,omitempty"`
	Expires time.Time `json:"expires_at"`
}

// notice is a signal to a ledger, which needs no worker to be up.
type notice struct {
	Revoked time.Time        `json:"revoked,omitzero"`
	Seed    approvals.Values `json:"seed,omitempty"`
}

// change is an update of a ledger: it takes Tokens or else a run from the Budget of an Approval, or without that changes the state.
type change struct {
	Approval int64            `json:"approval,omitempty"`
	Budget   *budget          `json:"budget,omitempty"`
	Tokens   int64            `json:"tokens,omitempty"`
	Set      approvals.Values `json:"set,omitempty"`
	Remove   []string         `json:"remove,omitempty"`
	// Seen has the fingerprint of each value that the run used.
	Seen map[string]string `json:"seen,omitempty"`
}

// fingerprint is the same for a value before and after Temporal has encoded it.
func fingerprint(value json.RawMessage) string {
	encoded, _ := json.Marshal(value) // the state holds valid JSON
	sum := sha256.Sum256(encoded)
	return base64.RawStdEncoding.EncodeToString(sum[:12])
}

// stale refuses a change that was made from values which another run has replaced since.
func (l *ledger) stale(c change) error {
	for _, key := range slices.Sorted(maps.Keys(c.Seen)) {
		if fingerprint(l.State[key]) != c.Seen[key] {
			fault := effect.Faultf(effect.KindStorage, "another run changed the state under %q while this one ran, so this run's changes to the state were not kept", key).
				Hintf("runs that use the same keys must not overlap on the fleet; submit it again when the other has ended")
			return temporal.NewApplicationError(fault.Message, string(fault.Kind), fault)
		}
	}
	return nil
}

func (l *ledger) stateAfter(c change) approvals.Values {
	state := approvals.Values{}
	maps.Copy(state, l.State)
	maps.Copy(state, c.Set)
	for _, key := range c.Remove {
		delete(state, key)
	}
	return state
}

func (l *ledger) vet(c change) error {
	if fault := fits("the state", l.stateAfter(c)); fault != nil {
		return temporal.NewApplicationError(fault.Message, string(fault.Kind), fault)
	}
	return nil
}

// receipt says whether a run was taken from the budget, and how many tokens are counted in all.
type receipt struct {
	Taken  bool  `json:"taken,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
}

func (l *ledger) apply(ctx workflow.Context, c change) (receipt, error) {
	if c.Budget == nil {
		// Updates that arrive together are all vetted before the first is applied, so this is checked here.
		if err := l.stale(c); err != nil {
			return receipt{}, err
		}
		l.State = l.stateAfter(c)
		return receipt{}, nil
	}
	b, known := l.Budgets[c.Approval]
	if !known {
		b = *c.Budget
	}
	b.Left, b.Tokens = min(b.Left, c.Budget.Left), b.Tokens+c.Tokens
	taken := c.Tokens == 0 && b.Spent < b.Left
	if taken {
		b.Spent++
	}
	// A day's grace keeps a worker whose clock is behind from finding a fresh budget.
	maps.DeleteFunc(l.Budgets, func(_ int64, old budget) bool { return workflow.Now(ctx).Sub(old.Expires) > 24*time.Hour })
	l.Budgets[c.Approval] = b
	return receipt{taken, b.Tokens}, nil
}

func ledgerWorkflow(ctx workflow.Context, l ledger) error {
	if l.Budgets == nil {
		l.Budgets = map[int64]budget{}
	}
	notices := workflow.GetSignalChannel(ctx, signalName)
	read := func() {
		for n := (notice{}); notices.ReceiveAsync(&n); n = (notice{}) {
			if n.Revoked.After(l.Revoked) {
				l.Revoked = n.Revoked
			}
			if l.State == nil {
				l.State = n.Seed
			}
		}
	}
	read()
	if err := workflow.SetQueryHandler(ctx, queryName, func() (ledger, error) { return l, nil }); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandlerWithOptions(ctx, updateName, l.apply, workflow.UpdateHandlerOptions{Validator: l.vet}); err != nil {
		return err
	}
	for {
		// A ledger outlives a request to cancel it, since a fresh one would have forgotten what is revoked.
		detached, _ := workflow.NewDisconnectedContext(ctx)
		done := func() bool { return historyFull(ctx) && workflow.AllHandlersFinished(ctx) }
		if err := workflow.Await(detached, func() bool { return notices.Len() > 0 || done() }); err != nil {
			return err
		}
		if read(); done() {
			return workflow.NewContinueAsNewError(ctx, ledgerType, l)
		}
	}
}
