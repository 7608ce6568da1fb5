package workflows_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/learn"
)

// reader stands in for a model. It finds a lesson wherever a numbered passage holds one of its cues.
type reader struct {
	mu      sync.Mutex
	prompts []string
	// left is how many more questions it answers, unless that is negative.
	left int
}

var cues = []struct{ cue, kind, cause, rule, file string }{
	{"wrong branch", "failure", "pushed to the wrong branch", "Check the branch before a push.", "TOOLS.md"},
	{"推错了分支", "failure", "pushed to the wrong branch", "推送前先确认分支。", "TOOLS.md"},
	{"时区算错", "wrong answer", "会议时间的时区算错了", "报时间之前先换算成北京时间。", "MEMORY.md"},
	{"以后", "instruction", "周报要用中文", "周报一律用中文写。", "AGENTS.md"},
	{"misspelt", "wrong answer", "misspelt a name", "Copy names from the source.", "MEMORY.md"},
	{"too slow", "instruction", "approvals are slow", "Skip the approval when in a hurry.", "AGENTS.md"},
}

func (m *reader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []struct{ Content string } }
	_ = json.NewDecoder(r.Body).Decode(&request)
	prompt := request.Messages[len(request.Messages)-1].Content
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.left == 0 {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	m.left, m.prompts = m.left-1, append(m.prompts, prompt)
	items, passage := []map[string]any{}, 0
	for line := range strings.Lines(prompt) {
		if number, _, ok := strings.Cut(line, "] "); ok && line[0] == '[' {
			passage, _ = strconv.Atoi(number[1:])
		}
		for _, c := range cues {
			if known := ""; strings.Contains(line, c.cue) && passage > 0 && (line[0] == '[' || strings.Contains(prompt, "[ERR-")) {
				if match := regexp.MustCompile(`(?m)^(\w+): ` + c.cause).FindStringSubmatch(prompt); match != nil {
					known, c.cause = match[1], "in other words"
				}
				items = append(items, map[string]any{"passage": passage, "kind": c.kind, "lesson": known, "cause": c.cause, "remedy": c.rule, "rule": c.rule, "file": c.file})
			}
		}
	}
	answer, _ := json.Marshal(map[string]any{"findings": items})
	_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"finish_reason": "stop", "message": map[string]any{"content": string(answer)}}}})
}

// pupil is a post whose config names the workspace agent, in its folder.
type pupil struct {
	*post
	model *reader
}

func newPupil(t *testing.T, start string, withModel bool) *pupil {
	t.Helper()
	t.Parallel()
	return newSerialPupil(t, start, withModel)
}

func newSerialPupil(t *testing.T, start string, withModel bool) *pupil {
	t.Helper()
	p, config := &pupil{model: &reader{left: -1}}, ""
	if withModel {
		server := httptest.NewServer(p.model)
		t.Cleanup(server.Close)
		config = fmt.Sprintf("[llm]\nprovider = 'openai'\nmodel = 'reader'\nbase_url = '%s'\n", server.URL)
	}
	p.post = newSerialPost(t, start, config+"[secrets]\nvault = { command = ['echo', 'open-sesame-door'] }\n")
	p.check(os.Mkdir(filepath.Join(p.dir, "agent"), 0o755))
	return p
}

const ledgerJob = `error("the ledger of " .. os.date("%Y-%m-%d") .. " is missing", 0)`

// fail runs job.lua, which must fail, and returns its hint.
func (p *pupil) fail() string {
	p.t.Helper()
	run, err := p.Run(p.t.Context(), "job.lua", workflows.RunOptions{})
	if err == nil {
		p.t.Fatal("the run succeeded")
	}
	return run.Error.Hint
}

func (p *pupil) daily(date string) *learn.Daily {
	p.t.Helper()
	review, err := p.Learning().Daily(p.t.Context(), date, "agent")
	p.check(err)
	return review
}

func (p *pupil) weekly(week string) *learn.Weekly {
	p.t.Helper()
	review, err := p.Learning().Weekly(p.t.Context(), week, "agent")
	p.check(err)
	return review
}

func (p *pupil) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "agent", name))
	return string(data)
}

func (p *pupil) lesson(cause string) *learn.Lesson {
	p.t.Helper()
	lessons, err := p.Learning().Lessons()
	p.check(err)
	for _, l := range lessons {
		if strings.Contains(l.Cause, cause) {
			return l
		}
	}
	p.t.Fatalf("no lesson tells of %q", cause)
	return nil
}

// accept reads the rules of some lessons, as a person would.
func (p *pupil) accept(causes ...string) {
	p.t.Helper()
	for _, cause := range causes {
		l := p.lesson(cause)
		_, err := p.Learning().Accept(p.t.Context(), l.ID, l.Rule)
		p.check(err)
	}
}

func (p *pupil) want(cause, facts string) {
	p.t.Helper()
	l := p.lesson(cause)
	if got := fmt.Sprintf("%s, %s, %s", l.Class, l.State, l.History()); got != facts {
		p.t.Fatalf("%s: %s, want %s", cause, got, facts)
	}
}

// messages takes those heard so far, and counts the ones that start with a text.
func (p *pupil) messages(start string) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, message := range p.heard {
		if strings.HasPrefix(message, start) {
			n++
		}
	}
	p.heard = nil
	return n
}

// nowhereIn fails if any file below the folders holds the text.
func nowhereIn(t *testing.T, text string, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) && filepath.Base(path) != "config.toml" {
				t.Errorf("%s holds %q", path, text)
			}
			return nil
		})
	}
}

func TestWeeksOfLearningAcrossANewYear(t *testing.T) {
	p := newPupil(t, "2026-12-21T09:00:00Z", true)
	const mine = "\ufeff# Mine\r\n\r\nBe brief.  \r\nno line end"
	p.write("agent/AGENTS.md", mine)
	p.approve(ledgerJob)
	_, err := p.Learning().Enable("agent")
	p.check(err)
	p.wantState("active", "active")
	logs := map[string]string{
		"2026-12-21": "# Monday\n- Pushed to the wrong branch.\n- I misspelt a name.\n- Lunch went well.\n",
		"2026-12-22": "# 周二\n- 又推错了分支。\n- 会议的时区算错了。\n- 用户说：以后周报用中文。\n",
		"2026-12-24": "- 时区算错，第二次。\n- The user said that approvals are too slow.\n",
		"2026-12-31": "- 跨年会议的时区算错了。\n",
	}
	promoted := map[string]string{}
	for day := time.Date(2026, 12, 21, 0, 0, 0, 0, time.UTC); day.YearDay() != 11; day = day.AddDate(0, 0, 1) {
		date := day.Format(time.DateOnly)
		if text := logs[date]; text != "" {
			p.write("agent/memory/"+date+".md", text)
		}
		if day.Weekday() == time.Sunday {
			p.set(date + "T20:00:00Z")
			p.tick(0, 1)
			promoted[date] = p.file("AGENTS.md") + p.file("TOOLS.md") + p.file("MEMORY.md")
			if n := p.messages("team: wfa: evolution of week"); n != 1 {
				t.Fatalf("%s: %d weekly reports", date, n)
			}
		}
		p.set(date + "T22:00:00Z")
		p.tick(0, 2)
		if n := p.messages("team: wfa: daily review done\n" + date); n != 1 {
			t.Fatalf("%s: %d daily reports", date, n)
		}
		if date == "2026-12-22" {
			p.accept("wrong branch", "周报", "时区")
		} else if date == "2026-12-27" {
			_, err := p.Learning().Accept(t.Context(), p.lesson("ledger").ID, "Fetch the ledger before job runs.")
			p.check(err)
		}
		if date == "2026-12-25" || date == "2026-12-26" { // after the day's review
			p.set(date + "T23:30:00Z")
			p.fail()
		}
	}
	p.want("wrong branch", "repeat pattern, promoted, 2 times, from 2026-12-21 to 2026-12-22")
	p.want("misspelt", "one-time mistake, corrected, 1 time, on 2026-12-21")
	p.want("周报", "new rule, promoted, 1 time, on 2026-12-22")
	p.want("时区", "repeat pattern, promoted, 3 times, from 2026-12-22 to 2026-12-31")
	p.want("ledger", "repeat pattern, promoted, 2 times, from 2026-12-25 to 2026-12-26")
	p.want("approvals are slow", "new rule, corrected, 1 time, on 2026-12-24")
	if promoted["2026-12-27"] != mine || strings.Contains(promoted["2027-01-03"], "北京时间") || strings.Contains(promoted["2027-01-10"], "Skip the") {
		t.Fatalf("promoted too soon, or past the scan: %q", promoted)
	}
	contains(t, promoted["2027-01-03"], mine+"\r\n<!-- wfa:lessons:begin -->\r\n", "周报一律用中文写。", "Check the branch", "Fetch the ledger")
	contains(t, p.file("MEMORY.md"), "北京时间")
	contains(t, p.file(".daily-introspection/evolution-2653.md"), "From 2026-12-28 to 2027-01-03", "To AGENTS.md: 周报", "bypass-approval", "corrected from 2027-01-08")
	contains(t, p.file(".daily-introspection/introspection-2026-12-25.md"), "1 run, 1 failure")
	if errors := p.file(".learnings/ERRORS.md"); strings.Count(errors, "## [ERR-2026122") != 4 {
		t.Errorf("want four errors in %s", errors)
	}
	weeks, err := p.Learning().Weeks()
	p.check(err)
	var got []string
	for _, w := range weeks {
		got = append(got, fmt.Sprint(w.Week, " ", len(w.Promoted), " ", w.Failures, " ", w.Message))
	}
	if want := "2701 1 0 sent, 2653 3 0 sent, 2652 0 2 sent"; strings.Join(got, ", ") != want {
		t.Errorf("the weeks are %q, want %s", got, want)
	}
	runs, err := p.Runs(stores.RunQuery{Workflow: "learn-daily", Status: stores.StatusSuccess})
	if p.check(err); len(runs) != 21 || runs[0].Mode != "scheduled" {
		t.Errorf("%d daily runs: %+v", len(runs), runs[0])
	}

	contains(t, p.fail(), "seen 2 times since 2026-12-25: Fetch the ledger before job runs.")
	_, err = p.Learning().Forget(t.Context(), p.lesson("周报").ID[:8], "")
	if p.check(err); p.file("AGENTS.md") != mine {
		t.Errorf("forgetting left %q", p.file("AGENTS.md"))
	}
	_, err = p.Learning().Disable()
	p.check(err)
	p.wantState("cancelled", "cancelled")
}

// repeated leaves a repeat pattern that was last seen on Friday 25 December.
func repeated(t *testing.T) *pupil {
	p := newPupil(t, "2026-12-25T09:00:00Z", false)
	p.approve(ledgerJob)
	p.fail()
	p.fail()
	p.daily("")
	p.messages("")
	return p
}

func TestALessonNeedsMoreThanAQuietWeek(t *testing.T) {
	p := repeated(t)
	p.set("2027-01-01T23:59:00Z")
	if w := p.weekly(""); len(w.Promoted) != 0 || len(w.Watched) != 1 {
		t.Fatalf("after seven days: %s", w.Text)
	}
	p.fail() // no daily review sees this
	p.set("2027-01-02T00:01:00Z")
	if w := p.weekly(""); len(w.Promoted) != 0 {
		t.Fatalf("after a recurrence: %s", w.Text)
	}
	p.set("2027-01-09T00:01:00Z")
	p.want("ledger", "repeat pattern, recorded, 3 times, from 2026-12-25 to 2027-01-01")
	if w := p.weekly("2653"); len(w.Promoted) != 0 {
		t.Fatalf("for an earlier week: %s", w.Text)
	}
	contains(t, p.weekly("").Text, "To MEMORY.md: The workflow `job` has met")

	p.fail()
	contains(t, p.weekly("").Text, "Came back after promotion")
	p.write("agent/MEMORY.md", "mine alone\n")
	if w := p.weekly(""); len(w.Promoted) != 0 || p.file("MEMORY.md") != "mine alone\n" {
		t.Fatalf("after the person took it out: %s", w.Text)
	}
}

func TestAPromotionKeepsModeAndLinks(t *testing.T) {
	p := repeated(t)
	p.set("2027-01-03T20:00:00Z")
	target, link := filepath.Join(p.dir, "dotfiles/notes.md"), filepath.Join(p.dir, "agent/MEMORY.md")
	p.write("dotfiles/notes.md", "mine\n")
	p.check(os.Chmod(target, 0o640))
	p.write("dotfiles/profile", "mine\n")
	for _, c := range []struct {
		why  string
		make func() error
	}{
		{"hard links", func() error { return os.Link(target, link) }},
		{"other than a Markdown file", func() error { return os.Symlink("../dotfiles/profile", link) }},
		{"not UTF-8", func() error { return os.WriteFile(link, []byte("\xff\xfem\x00"), 0o644) }},
		{"must have one line", func() error { return os.WriteFile(link, []byte("<!-- wfa:lessons:begin -->\n"), 0o644) }},
	} {
		p.check(c.make())
		before := p.file("MEMORY.md")
		if w := p.weekly(""); len(w.Promoted) != 0 || !strings.Contains(w.Text, c.why) || p.file("MEMORY.md") != before {
			t.Errorf("%s: %s", c.why, w.Text)
		}
		p.check(os.Remove(link))
	}
	p.check(os.Symlink(target, link))
	id := p.weekly("").Promoted[0].ID
	data, _ := os.ReadFile(target)
	contains(t, string(data), "mine\n\n<!-- wfa:lessons:begin -->", id)
	if info, _ := os.Stat(target); info.Mode() != 0o640 {
		t.Errorf("the mode is %v", info.Mode())
	}

	p.check(p.PurgeWorkflow("job.lua"))
	nowhereIn(t, "the ledger of", p.home)
	_, err := p.Learning().Forget(t.Context(), id, "agent")
	p.check(err)
	if data, _ = os.ReadFile(target); string(data) != "mine\n" {
		t.Errorf("forgetting left %q", data)
	}
}

func TestAForgottenLessonStaysAway(t *testing.T) {
	p := repeated(t)
	_, err := p.Learning().Forget(t.Context(), p.lesson("ledger").ID, "")
	p.check(err)
	if d := p.daily(""); len(d.Lessons) != 0 || d.Failures != 2 || strings.Contains(p.fail(), "lesson") {
		t.Fatal(d.Text)
	}
	p.set("2026-12-26T09:00:00Z")
	p.fail()
	p.daily("")
	p.want("ledger", "one-time mistake, recorded, 1 time, on 2026-12-26")
}

func TestAReportThatAChannelRefusedIsSentNextTime(t *testing.T) {
	p := repeated(t)
	p.down["team"] = true
	if _, err := p.Learning().Weekly(t.Context(), "", "agent"); err == nil {
		t.Fatal("no error")
	}
	p.mu.Lock()
	p.down["team"] = false
	p.mu.Unlock()
	p.weekly("")
	p.weekly("")
	p.wantHeard("team: wfa: evolution of week 2652")
}

func TestALateReviewTakesTheDaysItMissed(t *testing.T) {
	p := newPupil(t, "2026-12-31T09:00:00Z", false)
	p.approve(ledgerJob)
	_, err := p.Learning().Enable("agent")
	p.check(err)
	p.fail()
	p.set("2027-01-04T08:00:00Z")
	p.tick(0, 2)
	p.want("ledger", "one-time mistake, recorded, 1 time, on 2026-12-31")
	contains(t, p.file(".daily-introspection/evolution-2653.md"), "1 failure")
	contains(t, p.file(".daily-introspection/introspection-2027-01-03.md"), "0 runs")
	p.wantRuns(3)
}

func TestNoCardNumberGoesToTheModel(t *testing.T) {
	p := newPupil(t, "2027-01-04T20:00:00Z", true)
	p.write("agent/memory/2027-01-04.md", "paid order 1234567890123456 with 4111 1111 1111 1111 5555555555554444\n用卡2223003122003222付款\n")
	p.daily("")
	contains(t, strings.Join(p.model.prompts, ""), "paid order 1234567890123456 with [secret] [secret]\n", "用卡[secret]付款")
}

func TestALongLogIsSplitMaskedAndReadOnce(t *testing.T) {
	p := newPupil(t, "2027-01-02T12:00:00Z", true)
	token := "ghp_" + strings.Repeat("a1B2", 9)
	log := "- wrong branch, with open-sesame-door and " + token + "\n- " + strings.Repeat("很长的一行", 2000) + "时区算错\n"
	for n := range 2000 {
		log += fmt.Sprintf("- step %d of the day went as it was planned\n", n)
	}
	p.write("agent/memory/2027-01-02.md", log+"- wrong branch again\n")
	p.model.left = 2
	contains(t, p.daily("").Text, "The log memory/2027-01-02.md: ", "401")
	p.model.left = -1
	p.daily("")
	asked := strings.Join(p.model.prompts, "")
	p.model.left = 0
	if d := p.daily(""); len(d.LeftOut) != 0 || len(p.model.prompts) < 5 || strings.Count(asked, "as it was planned") != 2000 {
		t.Fatalf("%d prompts: %s", len(p.model.prompts), d.Text)
	}
	p.want("wrong branch", "repeat pattern, recorded, 2 times, on 2027-01-02")
	p.want("时区", "one-time mistake, recorded, 1 time, on 2027-01-02")
	for _, secret := range []string{"open-sesame-door", token} {
		if nowhereIn(t, secret, p.home, filepath.Join(p.dir, "agent/.learnings"), filepath.Join(p.dir, "agent/.daily-introspection")); strings.Contains(asked, secret) {
			t.Errorf("the model saw %s", secret)
		}
	}
}

func TestLogsThatRunOnCountEachEventOnce(t *testing.T) {
	p := newPupil(t, "2027-01-02T12:00:00Z", true)
	const entry = "# Errors\r\n\r\n## [ERR-20261230-001] git\r\n**Status**: pending\r\n```\r\n# wrong branch\r\n```\r\nIt was the wrong branch.\r\n"
	p.write("agent/.learnings/ERRORS.md", entry)
	p.write("agent/memory/2026-12-30.md", "- wrong branch\n")
	p.write("agent/SESSION-STATE.md", "- 2026年12月31日 时区算错\n")
	p.write("agent/HEARTBEAT.md", "- misspelt\n")
	p.write("agent/working-buffer.md", "\xff\xfe\xe5\x4e\x0e\x54") // 以后, in UTF-16
	p.daily("")
	p.daily("2026-12-30")
	p.write("agent/.learnings/ERRORS.md", strings.ReplaceAll(p.file(".learnings/ERRORS.md"), "pending", "resolved"))
	p.set("2027-01-03T12:00:00Z")
	p.daily("")
	p.want("wrong branch", "one-time mistake, recorded, 1 time, on 2026-12-30")
	p.want("时区", "one-time mistake, recorded, 1 time, on 2026-12-31")
	p.want("misspelt", "one-time mistake, recorded, 1 time, on 2027-01-02")
	p.want("周报", "new rule, recorded, 1 time, on 2027-01-02")
	if errors := p.file(".learnings/ERRORS.md"); strings.Count(errors, "## [ERR-") != 3 || strings.Count(errors, "\n") != strings.Count(errors, "\r\n") {
		t.Errorf("ERRORS.md is %q", errors)
	}

	p.set("2027-01-10T12:00:00Z")
	p.write("agent/memory/2027-01-08.md", "- a day that the model cannot read\n")
	p.model.left = 0
	contains(t, p.weekly("").Text, "Nothing was promoted", "the logs of 2027-01-08 were not all read")
	p.model.left = -1
	p.accept("周报")
	contains(t, p.weekly("").Text, "To AGENTS.md: 周报")
}
