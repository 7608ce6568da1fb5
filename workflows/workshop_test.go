package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/workshop"
)

const fallsBack = `step("Look", function() if not pcall(function() shell.run{ "ls", "new" } end) then shell.run{ "ls", "." } end end)`

// repeat runs a script so many times, whatever comes of it.
func (p *post) repeat(times int, name, source string) {
	p.t.Helper()
	p.write(name, source)
	plan, err := p.Plan(name, nil)
	p.check(err)
	for range times {
		p.advance(time.Second)
		if run, err := p.Run(p.t.Context(), name, workflows.RunOptions{Seal: plan.Seal, Headless: true}); run == nil || run.Status == stores.StatusWaiting {
			p.t.Fatal(err)
		}
	}
}

func (p *post) advance(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now = p.now.Add(by)
}

func (p *post) workshop() *workshop.Workshop {
	w, err := p.Workshop("")
	p.check(err)
	return w
}

// review returns each new proposal's name, without its last word, and status.
func (p *post) review() (found []string) {
	p.t.Helper()
	review, err := p.workshop().Review(p.t.Context())
	p.check(err)
	for _, proposal := range review.Proposals {
		found = append(found, proposal.Name[:strings.LastIndex(proposal.Name, "-")]+" "+proposal.Status)
	}
	return found
}

func TestReviewIsSelective(t *testing.T) {
	p := newPost(t, "2027-01-04T08:00:00Z", "")
	const three = `shell.run{ "echo", "a" } shell.run{ "echo", "b" } shell.run{ "echo", "c" }`
	p.repeat(3, "routine.lua", three)
	p.repeat(1, "look.lua", fallsBack)
	p.repeat(2, "slow.lua", `shell.run({ "sleep", "5" }, { timeout = "10ms" })`)
	p.repeat(2, "token.lua", strings.Replace(fallsBack, "new", "password=abc123456", 1))
	p.repeat(1, "typo.lua", `error("slip")`)
	p.repeat(1, "typo.lua", `shell.run{ "true" }`)
	if found := p.review(); found != nil {
		t.Fatalf("proposed %v", found)
	}
	p.repeat(1, "look.lua", fallsBack)
	p.repeat(2, "tool.lua", `shell.run{ "no-such-tool" }`)
	p.repeat(1, "make.lua", `shell.run{ "touch", "out/a" }`)
	p.repeat(1, "make.lua", `shell.run{ "mkdir", "out" } shell.run{ "touch", "out/a" }`)
	p.repeat(1, "twin.lua", three+` shell.run{ "true" }`)
	want := []string{"look-recovery pending", "tool-preflight pending", "make-correction pending", "twin-sequence pending"}
	if found := append(p.review(), p.review()...); !slices.Equal(found, want) {
		t.Fatalf("proposed %v, want %v", found, want)
	}
	w := p.workshop()
	all, err := w.List(t.Context())
	p.check(err)
	for _, proposal := range all {
		if e, err := w.Evaluate(t.Context(), proposal.ID); err != nil || e.Verdict != workshop.Pass {
			t.Errorf("%s: %+v, %v", proposal.ID, e, err)
		}
	}
	if seen, err := w.Inspect(t.Context(), all[1].ID, 0); err != nil || !strings.Contains(seen.Text, "1. `mkdir out`\n2. `touch out/a`") {
		t.Errorf("%+v, %v", seen, err)
	}
	_, err = w.Reject(t.Context(), all[0].ID, "no")
	p.check(err)
	p.check(p.PurgeWorkflow("look.lua"))
	if all, _ = w.List(t.Context()); len(all) != 3 || p.review() != nil {
		t.Errorf("%d are left, or one came back", len(all))
	}
}

func TestPurgedLessonsStayAway(t *testing.T) {
	p := newPost(t, time.Now().Add(-time.Hour).Format(time.RFC3339), "")
	p.repeat(2, "look.lua", fallsBack)
	first := p.review()
	p.check(p.Purge("learning"))
	if again := p.review(); len(first) != 1 || again != nil {
		t.Errorf("proposed %v, and then %v", first, again)
	}
}

// modelConfig starts a model that answers each request's body.
func modelConfig(t *testing.T, answer func(r *http.Request, body string) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text, _ := json.Marshal(answer(r, string(body)))
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":%s}}]}`, text)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("[llm]\nprovider = 'openai'\nmodel = 'm'\nbase_url = '%s'\n", server.URL)
}

func TestAutoWithAModel(t *testing.T) {
	var verdicts atomic.Int32
	p := newPost(t, "2027-01-04T08:00:00Z", "[workshop]\nmode = 'auto'\nuse_model = true\n"+modelConfig(t, func(_ *http.Request, body string) string {
		switch {
		case strings.Contains(body, "You review") && strings.Contains(body, "doubtful"):
			verdicts.Add(1)
			return `{"verdict":"block","reason":"it misleads"}`
		case strings.Contains(body, "You review"):
			return `{"verdict":"pass","reason":"fine"}`
		}
		return fmt.Sprintf(`{"keep":%v,"description":"Use when listing","body":"Worded %v. Stop when done."}`,
			!strings.Contains(body, "taste"), strings.Contains(body, "doubtful"))
	}))
	for _, name := range []string{"good", "taste", "doubtful"} {
		p.repeat(2, name+".lua", fallsBack)
	}
	if found, want := p.review(), []string{"good-recovery applied", "doubtful-recovery pending"}; !slices.Equal(found, want) || p.review() != nil {
		t.Fatalf("proposed %v, want %v and no more", found, want)
	}
	w := p.workshop()
	all, err := w.List(t.Context())
	p.check(err)
	if text, _ := os.ReadFile(all[1].Path); strings.Contains(string(text), "Worded") || !strings.Contains(string(text), "1. `ls .`") {
		t.Errorf("the skill is %q", text)
	}
	if e, err := w.Evaluate(t.Context(), all[0].ID); err != nil || e.Verdict != workshop.Block || verdicts.Load() != 1 {
		t.Errorf("%+v, %v, after %d questions", e, err, verdicts.Load())
	}
	if _, err := w.Apply(t.Context(), all[0].ID); err == nil || !strings.Contains(err.Error(), "it misleads") {
		t.Errorf("apply: %v", err)
	}
	_, err = w.Rollback(t.Context(), all[1].ID)
	p.check(err)
	if _, err := os.Stat(all[1].Path); err == nil || p.review() != nil {
		t.Error("the skill is back")
	}
}

func TestAJobEndsTheReviewAndDoesNotWait(t *testing.T) {
	asked, dropped := make(chan bool, 1), make(chan bool, 1)
	var questions atomic.Int32
	p := newPost(t, "2027-01-04T07:59:00Z", "[workshop]\nuse_model = true\n"+modelConfig(t, func(r *http.Request, _ string) string {
		if questions.Add(1) == 1 {
			asked <- true
			<-r.Context().Done()
			dropped <- true
		}
		return `{"keep":true,"description":"Use when listing","body":"Stop when done."}`
	}))
	p.repeat(2, "look.lua", fallsBack)
	p.approve(`workflow { schedule = "0 8 * * *" } print("hello")`)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	lines, ended := make(chan string, 100), make(chan error)
	go func() { ended <- p.Daemon(ctx, workflows.DaemonOptions{Log: func(line string) { lines <- line }}) }()
	defer func() { stop(); p.check(<-ended) }()
	await := func(event chan bool, text string, meanwhile func()) {
		t.Helper()
		for {
			select {
			case <-event:
				return
			case line := <-lines:
				if text != "" && strings.Contains(line, text) {
					return
				}
			case <-time.After(200 * time.Millisecond):
				meanwhile()
			case <-ctx.Done():
				t.Fatalf("waited in vain for %q", text)
			}
		}
	}
	await(asked, "", func() {})
	p.set("2027-01-04T08:00:00Z")
	await(nil, ": success in", func() {})
	await(dropped, "", func() {})
	await(nil, "workshop: look-recovery", func() { p.advance(3 * time.Minute) })
}

func TestAnAgentsRevisionIsNotTheOneThatWasSeen(t *testing.T) {
	p := newPost(t, "2027-01-04T08:00:00Z", "")
	ctx, person := t.Context(), p.workshop()
	agent := person.ByAgent()
	for name, c := range map[string]struct {
		author *workshop.Workshop
		look   func(id string) (any, error)
	}{
		"inspected": {agent, func(id string) (any, error) { return person.Inspect(ctx, id, 0) }},
		"evaluated": {agent, func(id string) (any, error) { return person.Evaluate(ctx, id) }},
		"written":   {person, func(string) (any, error) { return person.List(ctx) }},
	} {
		must := func(_ any, err error) { t.Helper(); p.check(err) }
		must(c.author.ProposeCreate(ctx, workshop.Draft{Name: name, Description: "Notes", Text: "First."}))
		must(c.look(name))
		must(agent.Revise(ctx, name, workshop.Draft{Text: "Second."}))
		must(agent.Inspect(ctx, name, 0))
		must(person.Revise(ctx, name, workshop.Draft{Description: "Other notes"}))
		if _, err := person.Apply(ctx, name); err == nil || !strings.Contains(err.Error(), "revised after revision 1") {
			t.Errorf("%s: %v", name, err)
		}
		must(person.Inspect(ctx, name, 0))
		must(person.Apply(ctx, name))
	}
}
