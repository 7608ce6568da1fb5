package workflows_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

func TestACommandIsGrantedWithItsFolder(t *testing.T) {
	b := newBench(t)
	for source, want := range map[string]string{
		`shell.run({ "make" }, { cwd = "." })`:                   "run make",
		`shell.run({ "make" }, { cwd = "site" })`:                "run make (in site)",
		`shell.run({ "make" }, { cwd = "sites/" .. x })`:         "run make (in sites/…)",
		`shell.run({ "make" }, { cwd = x })`:                     "",
		`shell.run("date && cd site && make")`:                   "run date; run make (in site)",
		`shell.run("cd " .. x .. " && make")`:                    "",
		`shell.run("cd $(mktemp -d) && make", { cwd = "site" })`: "run mktemp -d (in site); run make (in site)",
	} {
		if got := strings.Join(b.plan("local x = os.date()\n"+source).Grants.Strings(), "; "); got != want {
			t.Errorf("%s\n grants %q\n   want %q", source, got, want)
		}
	}
}

func TestAComputedFolderIsPinnedToTheOneSeen(t *testing.T) {
	for answer, sibling := range map[guard.Answer]string{guard.Yes: stores.StatusWaiting, guard.Wider: stores.StatusSuccess} {
		t.Run(string(answer), func(t *testing.T) {
			b := newBench(t)
			b.person = func(q guard.Question) guard.Answer {
				if slices.Contains(q.Choices, answer) {
					return answer
				}
				return guard.Yes
			}
			b.plan(`workflow { inputs = { dir = { type = "string" } } } shell.run({ "touch", "mark" }, { cwd = inputs.dir })`)
			for i, c := range [][2]string{
				{"sites/a", stores.StatusSuccess}, {"sites/a", stores.StatusSuccess}, {"sites/a/below", stores.StatusSuccess},
				{"sites/b", sibling}, {"other", stores.StatusWaiting}, {"sites/a/../../other", stores.StatusWaiting}, {".", stores.StatusWaiting},
			} {
				if err := os.MkdirAll(filepath.Join(b.dir, c[0]), 0o755); err != nil {
					t.Fatal(err)
				}
				b.run(workflows.RunOptions{Headless: i > 0, Inputs: map[string]any{"dir": c[0]}}, c[1])
			}
		})
	}
}

// redirector counts the posts to a site that sends each on to another, which has no grant.
func redirector(t *testing.T) (address string, posts *atomic.Int32) {
	posts = new(atomic.Int32)
	other := httptest.NewServer(http.NotFoundHandler())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
			http.Redirect(w, r, other.URL, http.StatusSeeOther)
			return
		}
		fmt.Fprint(w, `<html><form method="post"><button>Pay</button></form>`)
	}))
	t.Cleanup(other.Close)
	t.Cleanup(site.Close)
	return site.URL, posts
}

func TestAChangeWhoseRedirectWasStoppedIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct{ script, stop string }{
		"click":        {`step("Pay", function() browser.open("SITE/"):click("button") end)`, "has no grant"},
		"post":         {`http.post("SITE/")`, "has no grant"},
		"refused post": {`workflow { restricted_mode = true, allowed_sites = { "SITE" } } http.post("SITE/")`, "restricted mode"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, morning, "")
			site, posts := redirector(t)
			p.approve(strings.ReplaceAll(c.script, "SITE", site))
			run := p.ends(c.stop)(p.browse())
			if p.ends("does not guess")(p.resume(run, guard.Answers{})); posts.Load() != 1 {
				t.Errorf("%d posts", posts.Load())
			}
		})
	}
}

func TestWrappingReachesTheAuditOfEarlierEntries(t *testing.T) {
	p := newPost(t, morning, "")
	const token = "tok-81c2f7d90ab3"
	p.write("token", token)
	s, err := p.NewSession(workflows.SessionOptions{Approver: guard.ApproverFunc(sayYes)})
	p.check(err)
	enter := func(entry string) {
		_, err := s.Eval(t.Context(), entry)
		p.check(err)
	}
	enter(`raw = fs.read("token")`)
	enter(`shell.run{ "true", raw }.code`)
	_, err = p.Verify("") // it folds what it can
	p.check(err)
	enter(`token = secret.wrap(raw)`)
	p.wantNowhere(token)
	s.Close()
	if verdict, err := p.Verify(""); err != nil || !verdict.OK || verdict.Records < 8 {
		t.Errorf("the audit is %+v, %v", verdict, err)
	}
	p.wantNowhere(token)
}

func TestManyWrappedValuesAreAllOverwritten(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(`for i = 1, 300 do
		local token = "made-up-" .. i .. "-key"
		fs.exists("old/" .. token)
		secret.wrap(token)
	end
	error("the replay is kept")`)
	p.ends("is kept")(p.start())
	for _, i := range []int{1, 100, 300} {
		p.wantNowhere(fmt.Sprintf("made-up-%d-key", i))
	}
}

func TestManyKeysOfStateAreCommittedAndInherited(t *testing.T) {
	p := newPost(t, morning, "")
	p.approve(`local first = not state.get("1")
		for i = 1, 30000 do
			if first then state.set(tostring(i), i) end
			assert(state.get(tostring(i)) == i)
		end
		fs.append("marks", first and "s" or "r")`)
	p.ends("")(p.start())
	p.ends("")(p.start())
	p.check(os.Rename(filepath.Join(p.dir, "job.lua"), filepath.Join(p.dir, "moved.lua")))
	_, _, err := p.Approve(t.Context(), "moved.lua", workflows.ApproveOptions{Terms: runner.Terms{Yes: true}})
	p.check(err)
	p.ends("")(p.Run(t.Context(), "moved.lua", workflows.RunOptions{}))
	p.wantMarks("srr")
}

func sayYes(context.Context, guard.Question) (guard.Answer, error) { return guard.Yes, nil }

func TestAScheduledRunThatChangesItsSealedScriptAlertsAndGoesOnOnceApproved(t *testing.T) {
	p := newPost(t, morning, "")
	p.write("build.sh", "printf a >> marks")
	const source = `workflow { schedule = "every hour" } fs.write("build.sh", "printf b >> marks") shell.run{ "sh", "build.sh" }`
	p.approve(source)
	p.tick(time.Hour, 1)
	if heard := p.wantHeard("team: "); !strings.Contains(heard[0], "build.sh changed") || !strings.Contains(heard[0], "wfa approve") {
		t.Errorf("the alert is %q", heard[0])
	}
	parked := p.wantPending(approvals.WaitApproval)[0]
	p.ends("build.sh (sealed with")(p.Resume(t.Context(), parked.Run, workflows.ResumeOptions{}))
	p.wantPending(approvals.WaitApproval)
	p.approve(source)
	p.wantPending(approvals.WaitResume)
	p.ends("")(p.Resume(t.Context(), parked.Run, workflows.ResumeOptions{}))
	p.wantMarks("b")
	p.wantPending()
}
