// Package workshop turns lessons into skills for agents, by a path that can be
// inspected and reversed. A [Proposal] is only a record. [Workshop.Apply] is
// the one write, and [Workshop.Rollback] takes it back. Nothing here grants
// anything: a workflow that a skill carries needs an approval of its own.
//
// Get a [Workshop] from the Engine. Of wfa the package imports guard, stores, the scan and skill.
package workshop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/scan"
)

// DefaultAgent is the agent when none is named, and the one that the daemon's review proposes to.
const DefaultAgent = "main"

// The modes of review.
const (
	ModeOff     = "off"
	ModePropose = "propose"
	ModeAuto    = "auto"
)

// The states of a proposal.
const (
	Pending     = "pending"
	Applied     = "applied"
	Rejected    = "rejected" // also after a rollback
	Quarantined = "quarantined"
	Stale       = "stale"
)

// Finding is something that the scan found.
type Finding = scan.Finding

// Proposal is a skill, or a change to one, with all that has happened to it.
type Proposal struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Name   string `json:"name"`
	Status string `json:"status"`
	// Path is that of SKILL.md, while the proposal is applied.
	Path string `json:"path,omitempty"`
	// Workflow is the canonical path of the workflow that review drew it from.
	Workflow string `json:"workflow,omitempty"`
	// Revision is the newest one.
	Revision
	Earlier []Revision `json:"earlier_revisions,omitempty"`
	History []Event    `json:"history"`
}

// Revision is one version of a proposal.
type Revision struct {
	Number int `json:"revision"`
	// Kind is "create" or "update".
	Kind        string `json:"kind"`
	Description string `json:"description"`
	Goal        string `json:"goal,omitempty"`
	Evidence    string `json:"evidence,omitempty"`
	// Hash covers the files as they would be written.
	Hash string `json:"hash"`
	// TargetHash is that of the skill's folder which an update is bound to.
	TargetHash string      `json:"target_hash,omitempty"`
	Manifest   []Entry     `json:"files"`
	Findings   []Finding   `json:"findings"`
	Evaluation *Evaluation `json:"evaluation,omitempty"`
}

// Critical reports whether the revision has a finding for which applying would quarantine it.
func (r Revision) Critical() bool { return scan.FirstCritical(r.Findings) != nil }

// Entry is a file in a manifest.
type Entry struct {
	Path   string `json:"path"`
	Size   int    `json:"size"`
	SHA256 string `json:"sha256"`
}

// Event is a step in a proposal's history. The audit has it too, without the reason.
type Event struct {
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Action   string    `json:"action"`
	Revision int       `json:"revision"`
	Reason   string    `json:"reason,omitempty"`
}

// Setup is what the Engine lends to a Workshop.
type Setup struct {
	Store *stores.Store
	Guard *runner.Guard
	Now   func() time.Time
	// Agent owns the proposals, and Skills is its folder.
	Agent, Skills string
	// Lock is the file that orders the Workshop's changes among processes.
	Lock string
	Mode string
	// Check and Test are wfa check and wfa test for a file in a folder. Test returns the failures.
	Check func(dir string, files []string) ([]effect.Problem, error)
	Test  func(ctx context.Context, dir, file string) ([]*effect.Fault, error)
	// Plan reads the workflow at a canonical path.
	Plan func(path string) (*plans.Plan, error)
	// Ask decodes the model's answer, which fits the JSON Schema. It is nil if no model is set.
	Ask func(ctx context.Context, workflow, system, prompt, schema string, answer any) error
	// UseModel is the person's leave to ask the model unattended, and about runs.
	// AgentsMayAsk is set if agents have a grant for that model anyway.
	UseModel, AgentsMayAsk bool
}

// Workshop holds the proposals and skills of one agent. It is safe for concurrent use, also among processes.
type Workshop struct {
	setup   Setup
	actor   string
	byAgent bool
	// revision is the one that a decision is about, if it was named.
	revision *int
	// reached is told of each point at which a crash leaves something else on disk.
	reached func(point string)
}

// New returns the Workshop of an agent.
func New(s Setup) (*Workshop, error) {
	if err := CheckAgent(s.Agent); err != nil {
		return nil, err
	}
	return &Workshop{setup: s, actor: s.Guard.Actor(), reached: func(string) {}}, nil
}

// By returns the Workshop with another name for who acts, in the history and the audit.
func (w *Workshop) By(actor string) *Workshop {
	other := *w
	other.actor = actor
	return &other
}

// ByAgent returns the Workshop for calls that its agent makes. Those reach the model only if the config allows it.
func (w *Workshop) ByAgent() *Workshop {
	other := w.By("agent " + w.setup.Agent)
	other.byAgent = true
	return other
}

// Skills returns the agent's skills folder, which need not exist.
func (w *Workshop) Skills() string { return w.setup.Skills }

// List returns the proposals, newest first.
func (w *Workshop) List(ctx context.Context) ([]Proposal, error) {
	all := []Proposal{}
	err := w.withRecords(ctx, func(d *lockedRecords) error {
		for _, r := range slices.Backward(d.records) {
			all = append(all, r.Proposal)
		}
		return nil
	})
	return all, err
}

// Reject closes a proposal that is not applied. Like [Workshop.Apply], it acts only on a revision that was seen.
func (w *Workshop) Reject(ctx context.Context, id, reason string) (*Proposal, error) {
	return w.close(ctx, id, Rejected, reason, Pending, Stale, Quarantined)
}

// Quarantine closes a proposal as unsafe.
func (w *Workshop) Quarantine(ctx context.Context, id, reason string) (*Proposal, error) {
	return w.close(ctx, id, Quarantined, reason, Pending, Stale)
}

func (w *Workshop) close(ctx context.Context, id, status, reason string, from ...string) (*Proposal, error) {
	if err := w.setup.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	if reason == "" {
		return nil, usage("a reason is needed").Hintf("give it with --reason")
	} else if err := checkNote("reason", reason); err != nil {
		return nil, err
	}
	reason = w.scanner(ctx).Mask(reason)
	return w.change(ctx, id, func(d *lockedRecords, r *record) error {
		if err := cmp.Or(r.mustBe(status, from...), w.mustHaveSeen(r)); err != nil {
			return err
		}
		return d.move(r, status, status, reason)
	})
}

func (w *Workshop) scanner(ctx context.Context) *scan.Scanner { return scan.New(ctx, w.setup.Guard) }

// command words a command about this agent, for a hint.
func command(agent, words string) string {
	if agent != DefaultAgent {
		words += " --agent " + agent
	}
	return "wfa workshop " + words
}

// Command words the wfa command that does something to the proposal, such as "apply".
func (p *Proposal) Command(verb string) string { return command(p.Agent, verb+" "+p.ID) }

func usage(format string, args ...any) *effect.Fault {
	return effect.Faultf(effect.KindUsage, format, args...)
}
