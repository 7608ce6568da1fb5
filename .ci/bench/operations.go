package main

import (
	"cmp"
	"errors"
	"iter"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/schedules"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

type (
	printed = func() (string, error)
	object  = map[string]any
)

func operations() []operation {
	return slices.Concat(running(), approving(), scheduling(), looking(), writing(), proposing(), learning(), purging())
}

func ranReport(o *project) error { return o.run(o.report) }

func failedFlaky(o *project) error { return o.mendFlaky(o.run(o.flaky)) }

func failedEvent(o *project) error {
	run, _, err := o.awaitRun(o.flaky, func() (string, error) { return o.fetch(http.MethodPost, o.hooks+"/hooks/flaky", madeUpSecret, "") })
	o.subject = run.ID
	return o.mendFlaky(err)
}

func (o *project) mendFlaky(failure error) error {
	if failure == nil {
		return errors.New("the workflow did not fail")
	}
	return os.WriteFile(o.fill("{dir}/ready"), nil, 0o600)
}

func running() []operation {
	report, flaky, byName := func(o *project) string { return o.report }, func(o *project) string { return o.flaky }, object{"workflow_name": "report"}
	return []operation{
		{
			name: "run", shows: "reported", cli: "run report --json", tool: "workflowskill_run", args: byName,
			api:  func(o *project) printed { return asJSON(o.engine.Run(o.ctx, "report", workflows.RunOptions{})) },
			page: "POST /workflow/run?path={report}", hook: "/hooks/report", starts: report,
		},
		{
			name: "run, as the overview loads", shows: "reported", cli: "run report --json",
			before: func(o *project) error { go o.visit("GET /"); return nil }, //nolint:errcheck // the operation list checks that page
		},
		{
			name: "run --dry-run", shows: "out/2.txt", cli: "run report --dry-run", tool: "workflowskill_dry_run", args: byName,
			api: func(o *project) printed {
				return asJSON(o.engine.Run(o.ctx, "report", workflows.RunOptions{DryRun: true}))
			},
		},
		{
			name: "resume", before: failedFlaky, shows: "mended", cli: "resume {subject} --json", page: "POST /runs/{subject}/resume", starts: flaky,
			api: func(o *project) printed { return asJSON(o.engine.Resume(o.ctx, o.subject, workflows.ResumeOptions{})) },
		},
		{name: "retry", before: failedEvent, shows: "mended", cli: "retry {subject} --again"},
		{
			name: "undo", before: ranReport, shows: "success", cli: "undo {subject} --yes --json",
			api: func(o *project) printed { return asJSON(o.engine.Undo(o.ctx, o.subject, workflows.UndoOptions{})) },
		},
		{
			name: "plan", shows: "Step {size}", cli: "plan report", tool: "workflowskill_plan", args: byName, page: "GET /workflow?path={report}",
			api: func(o *project) printed { return asJSON(o.engine.Plan("report", nil)) },
		},
		{name: "a direct fetch", shows: "Customer 1", tool: "workflowskill_fetch_raw", args: object{"url": "{server}/orders?n={size}"}},
		{name: "a direct scrape", shows: "Item {size}", tool: "workflowskill_scrape", args: object{"url": "{server}/shop?n={size}", "selectors": object{"items": "td a"}}},
		{name: "a direct question", shows: "cutting a release", tool: "workflowskill_llm", args: object{"prompt": "{lesson}"}},
		{
			name: "notify test", shows: "team", cli: "notify test team",
			api: func(o *project) printed { return asJSON(o.engine.TestChannel(o.ctx, "team")) },
		},
	}
}

func approving() []operation {
	approved := func(o *project) error { return o.approveHere(o.flaky) }
	return []operation{
		{
			name: "approve", shows: "report", cli: "approve report --yes --force",
			api: func(o *project) printed {
				a, _, err := o.engine.Approve(o.ctx, "report", workflows.ApproveOptions{Terms: runner.Terms{Yes: true, Force: true}})
				return asJSON(a, err)
			},
		},
		{name: "approve --expiring", shows: "[]", cli: "approve --expiring --yes --json"},
		{name: "approve --changed", shows: "[]", cli: "approve --changed --yes --json"},
		{name: "supervise", shows: "flaky", cli: "supervise flaky off", api: func(o *project) printed { return asJSON(o.engine.Supervise("flaky", false)) }},
		{name: "revoke", before: approved, shows: "flaky", cli: "revoke flaky", api: func(o *project) printed { return asJSON(o.engine.Revoke("flaky")) }},
		{
			name: "pending", shows: "flaky", cli: "pending", page: "GET /inbox", api: func(o *project) printed { return asJSON(o.engine.Pending()) },
			before: func(o *project) error { _ = o.run(o.flaky); return nil }, // it is revoked, so it waits
		},
		{name: "ack", cli: "ack", page: "POST /workflow/ack", api: func(o *project) printed { return asJSON(o.engine.Ack("")) }},
		{
			name: "guard explain", shows: "deny", cli: "guard explain --json -- 'cat notes.txt | sudo tee /etc/passwd'",
			api: func(o *project) printed { return asJSON(o.engine.Explain("cat notes.txt | sudo tee /etc/passwd", "")) },
		},
	}
}

func scheduling() []operation {
	agreed := func(when string) schedules.Options {
		return schedules.Options{When: when, Agree: func(schedules.Proposal) error { return nil }}
	}
	add := func(o *project) printed { return asJSON(o.engine.Schedules().Add("flow-3", agreed("in 5 days"))) }
	cancel := func(o *project) printed { return asJSON(o.engine.Schedules().Cancel("flow-3")) }
	pause := func(o *project) printed { return asJSON(o.engine.Schedules().Pause("flow-10")) }
	resume := func(o *project) printed { return asJSON(o.engine.Schedules().Resume("flow-10")) }
	// again prepares by doing the opposite, which the first time may have nothing to do.
	again := func(opposite func(*project) printed) func(*project) error {
		return func(o *project) error { opposite(o); return nil }
	}
	one, form := object{"schedule": "flow-10"}, "?path={dir}/flow-10.lua"
	return []operation{
		{
			name: "schedule list", shows: "flow-3", cli: "schedule list", tool: "workflowskill_schedule_list",
			api: func(o *project) printed { return asJSON(o.engine.Schedules().List("")) },
		},
		{name: "schedule add", before: again(cancel), shows: "flow-3", cli: "schedule add flow-3 'in 5 days' --yes", api: add},
		{
			name: "schedule change", shows: "flow-4", cli: "schedule change flow-4 'in 6 days' --yes",
			api: func(o *project) printed { return asJSON(o.engine.Schedules().Change("flow-4", agreed("in 6 days"))) },
		},
		{name: "schedule pause", before: again(resume), shows: "flow-10", cli: "schedule pause flow-10", api: pause, tool: "workflowskill_schedule_pause", args: one, page: "POST /workflow/pause" + form},
		{name: "schedule resume", before: again(pause), shows: "flow-10", cli: "schedule resume flow-10", api: resume, tool: "workflowskill_schedule_resume", args: one, page: "POST /workflow/resume" + form},
		{name: "schedule cancel", before: again(add), shows: "flow-3", cli: "schedule cancel flow-3", api: cancel, tool: "workflowskill_schedule_cancel", args: object{"schedule": "flow-3"}},
		{
			name: "schedule next", shows: "T09:30:00", cli: "schedule next 'weekdays at 9:30' -n {size}",
			api: func(o *project) printed {
				return asJSON(o.engine.Schedules().Times("weekdays at 9:30", "", time.Now(), o.size))
			},
		},
		{name: "schedule tick", cli: "schedule tick", api: func(o *project) printed { return asJSON("", o.engine.Tick(o.ctx, workflows.DaemonOptions{})) }},
		{name: "schedule install", shows: "daemon", cli: "schedule install --print"},
	}
}

// newest takes as many records as wfa audit shows.
func newest(records iter.Seq2[stores.Record, error]) (taken []stores.Record, err error) {
	for r, err := range records {
		if taken = append(taken, r); err != nil || len(taken) == 50 {
			return taken, err
		}
	}
	return taken, nil
}

func looking() []operation {
	audit := func(q stores.Query) func(*project) printed {
		return func(o *project) printed { return asJSON(newest(o.engine.Audit(q))) }
	}
	return []operation{
		{name: "list", shows: "flaky", cli: "list", page: "GET /", api: func(o *project) printed { return asJSON(o.engine.Status().List()) }},
		{
			name: "runs", before: ranReport, shows: "{subject}", cli: "runs", tool: "workflowskill_runs",
			api: func(o *project) printed { return asJSON(o.engine.Runs(stores.RunQuery{Limit: 20})) },
		},
		{name: "runs NAME", shows: "{subject}", cli: "runs report", tool: "workflowskill_runs", args: object{"workflow_name": "report"}},
		{
			name: "runs show", shows: "Step 20", cli: "runs show {subject}", page: "GET /runs/{subject}", tool: "workflowskill_runs", args: object{"run_id": "{subject}"},
			api: func(o *project) printed { return asJSON(o.engine.RunLog(o.subject)) },
		},
		{name: "audit", shows: "report", cli: "audit", page: "GET /audit", api: audit(stores.Query{})},
		{name: "audit --failures", shows: "flaky", cli: "audit --failures", page: "GET /audit?failures=on", api: audit(stores.Query{Failures: true})},
		{name: "audit --search", shows: "flaky", cli: "audit --search revoked", page: "GET /audit?since=all&q=revoked", api: audit(stores.Query{Text: "revoked"})},
		{name: "audit --site", shows: "orders", cli: "audit --site 127.0.0.1 --limit 0"},
		{name: "audit stats", shows: "report", cli: "audit stats", api: func(o *project) printed { return asJSON(o.engine.Status().Stats(stores.RunQuery{})) }},
		{name: "audit verify", shows: `"ok"`, cli: "audit verify --json", api: func(o *project) printed { return asJSON(o.engine.Verify("")) }},
		{name: "audit export", shows: "{subject}", cli: "audit export"},
		{name: "metrics", shows: "wfa_runs_total", page: "GET /metrics"},
		{name: "data show", shows: "approvals", cli: "data show", api: func(o *project) printed { return asJSON(o.engine.Data()) }},
		{name: "secret list", shows: "token", cli: "secret list"},
		{name: "doctor", shows: "config", cli: "doctor"},
		{name: "completion of a name", shows: "report", cli: "completion bash --word=run --word=rep"},
		{name: "completion of a run", shows: "{subject}", cli: "completion bash --word=runs --word=show --word="},
	}
}

func writing() []operation {
	const wish = "this:\n```lua\nworkflow { name = [[written]], restricted_mode = true }\nprint(1)\n```" // the model says it back
	return []operation{
		{name: "--help", shows: "Usage", cli: "--help"},
		{name: "new", shows: "uptime", cli: "new"},
		{
			name: "check", cli: "check {report}", tool: "workflowskill_validate", args: object{"content": "{source}"},
			api: func(o *project) printed { return asJSON(o.engine.Check(o.report)) },
		},
		{name: "test", shows: "case {size}", cli: "test {tests} --json", api: func(o *project) printed { return asJSON(o.engine.Test(o.ctx, o.tests)) }},
		{name: "repl", cli: "repl {report}"},
		{name: "stubs", shows: "stubs", cli: "stubs {dir}"},
		{name: "mcp install-skill", shows: "{name}", cli: "mcp install-skill {dir}/{name}"},
		{
			name: "author", shows: "written", cli: "author '" + wish + "' -o {dir}/{name}.lua",
			api: func(o *project) printed {
				return asJSON(o.engine.Author(o.ctx, wish, o.fill("{dir}/{name}.lua"), workflows.AuthorOptions{}))
			},
		},
	}
}

func proposing() []operation {
	at := func(use func(*project, *workshop.Workshop) printed) func(*project) printed {
		return func(o *project) printed {
			shop, err := o.engine.Workshop("")
			if err != nil {
				return asJSON("", err)
			}
			return use(o, shop)
		}
	}
	draft := func(o *project) workshop.Draft {
		return workshop.Draft{Name: o.name, Description: "Write release notes", Text: o.fill("{lesson}")}
	}
	propose := at(func(o *project, w *workshop.Workshop) printed { return asJSON(w.ProposeCreate(o.ctx, draft(o))) })
	apply := at(func(o *project, w *workshop.Workshop) printed { return asJSON(w.Apply(o.ctx, o.name)) })
	// after closes the pending proposals, since there may be only 50, and takes the steps.
	after := func(steps ...func(*project) printed) func(*project) error {
		return func(o *project) error {
			_, err := at(func(o *project, w *workshop.Workshop) printed {
				all, err := w.List(o.ctx)
				for _, p := range all {
					if p.Status == workshop.Pending && err == nil {
						_, err = w.Reject(o.ctx, p.ID, "timed")
					}
				}
				return asJSON("", cmp.Or(err, os.WriteFile(o.fill("{dir}/PROPOSAL.md"), []byte(o.fill("{lesson}Then tag it.\n")), 0o600)))
			})(o)()
			for _, step := range steps {
				if err == nil {
					_, err = step(o)()
				}
			}
			return err
		}
	}
	const tool, file = "skill_workshop", " --proposal {dir}/PROPOSAL.md"
	action := func(name string) object { return object{"action": name, "id": "{name}"} }
	return []operation{
		{
			name: "workshop propose-create", before: after(), shows: "{name}", cli: "workshop propose-create --name {name} --description Notes" + file, api: propose,
			tool: tool, args: object{"action": "propose", "name": "{name}", "description": "Notes", "proposal": "{lesson}"},
		},
		{name: "workshop propose-update", before: after(propose, apply), shows: "{name}", cli: "workshop propose-update {name}" + file},
		{name: "workshop revise", before: after(propose), shows: "{name}", cli: "workshop revise {name}" + file},
		{name: "workshop inspect", before: after(propose), shows: "cutting a release", cli: "workshop inspect {name}", tool: tool, args: action("inspect")},
		{name: "workshop evaluate", before: after(propose), shows: "{name}", cli: "workshop evaluate {name}", tool: tool, args: action("evaluate")},
		{name: "workshop apply", before: after(propose), shows: "{name}", cli: "workshop apply {name}", api: apply},
		{name: "workshop rollback", before: after(propose, apply), shows: "{name}", cli: "workshop rollback {name}"},
		{name: "workshop reject", before: after(propose), shows: "{name}", cli: "workshop reject {name} --reason timed"},
		{name: "workshop quarantine", before: after(propose), shows: "{name}", cli: "workshop quarantine {name} --reason timed"},
		{
			name: "workshop list", shows: "made-", cli: "workshop list", tool: tool, args: object{"action": "list"},
			api: at(func(o *project, w *workshop.Workshop) printed { return asJSON(w.List(o.ctx)) }),
		},
		{name: "workshop review", shows: "runs read", cli: "workshop review", api: at(func(o *project, w *workshop.Workshop) printed { return asJSON(w.Review(o.ctx)) })},
	}
}

func learning() []operation {
	daily := func(o *project) printed { return asJSON(o.engine.Learning().Daily(o.ctx, "", "")) }
	lesson := func(o *project) error {
		lessons, err := o.engine.Learning().Lessons()
		if len(lessons) == 0 {
			return cmp.Or(err, errors.New("there is no lesson"))
		}
		o.subject = lessons[0].ID
		return err
	}
	return []operation{
		{name: "learn daily", shows: "flaky", cli: "learn daily", api: daily},
		{name: "learn weekly", cli: "learn weekly", api: func(o *project) printed { return asJSON(o.engine.Learning().Weekly(o.ctx, "", "")) }},
		{name: "learn list", shows: "flaky", cli: "learn list", page: "GET /learning", api: func(o *project) printed { return asJSON(o.engine.Learning().Lessons()) }},
		{name: "learn show", before: lesson, shows: "{subject}", cli: "learn show {subject}"},
		{name: "learn enable", shows: "learn-daily", cli: "learn enable"},
		{name: "learn disable", cli: "learn disable", once: true},
		{name: "learn forget", before: lesson, cli: "learn forget {subject}", once: true},
	}
}

func purging() []operation {
	return []operation{
		{name: "data purge-workflow", shows: "flow-5", cli: "data purge-workflow flow-5 --yes", once: true},
		{name: "data purge", shows: "audit", cli: "data purge audit --yes", once: true},
	}
}
