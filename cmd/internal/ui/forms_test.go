package ui

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// aim returns the middle of the first button or link with a label, once a person could have read the page.
func (b *tab) aim(label string) (x, y float64) {
	b.Helper()
	b.shows(label)
	time.Sleep(1100 * time.Millisecond)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](fmt.Sprintf(`{
		const box = [...document.querySelectorAll("button, a")].find(b => b.textContent == %q).getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2] }`, label)))
	b.must(err)
	return at[0], at[1]
}

// tapAgain taps where the last tap was, as soon as the next page has a button there. It goes by a
// clock that has stood still since that tap, so that a busy machine cannot turn it into a slow one.
func (b *tab) tapAgain(x, y float64) {
	b.Helper()
	b.holds(`document.readyState == "complete" && document.elementFromPoint(%v, %v).matches("form:not([aria-busy]) button")`, x, y)
	b.holds(`Date.now = () => JSON.parse(sessionStorage.tap).at + 300`)
	b.must(chromedp.Do(b.ctx, chromedp.MouseClickXY(x, y)))
	b.holds(`!document.querySelector("[aria-busy]")`)
}

func (b *tab) fill(pairs ...string) {
	for name, values := range form(pairs...) {
		b.must(chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.CSS(fmt.Sprintf("[name=%q]", name)), values[0])))
	}
}

func TestADoubleTapActsOnOneItem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var paths []string
	for _, name := range []string{"a", "b", "c"} {
		paths = append(paths, s.approved(name, "print(1)"))
		s.write(name+".lua", "print(2)")
	}
	b := s.browse()
	b.must(chromedp.Do(b.ctx, chromedp.EmulateViewport(1000, 2000)))
	b.open("/inbox")
	b.press("Approve")
	b.shows("Approved a, for 30 days")
	x, y := b.aim("Approve")
	b.must(chromedp.Do(b.ctx, chromedp.MouseClickXY(x, y)))
	b.shows("Approved b, for 30 days")
	b.tapAgain(x, y)
	b.must(chromedp.Do(b.ctx, chromedp.Reload()))
	b.tapAgain(b.aim("Approve"))
	if got := []approvals.State{s.state(paths[1]), s.state(paths[2])}; !slices.Equal(got, []approvals.State{approvals.StateApproved, approvals.StateChanged}) {
		t.Fatalf("the second and third are %q", got)
	}

	asks := s.approved("asks", `confirm("Go?")`)
	for range 3 {
		s.run(asks, stores.StatusWaiting)
	}
	b.open("/inbox")
	b.press("Dismiss")
	b.shows("1 dismissed")
	x, y = b.aim("Dismiss")
	b.must(chromedp.Do(b.ctx, chromedp.MouseClickXY(x, y)))
	b.shows("2 dismissed")
	b.tapAgain(x, y)
	b.press("Take back")
	b.shows("Back in the inbox: run")
	b.shows("1 dismissed")
}

func TestAButtonThatMovesUnderTheFingerIsOffForAMoment(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.approved("b", "print(1)")
	b := s.browse()
	b.shows("Run now")
	b.holds(`new MutationObserver(() => window.off ||= document.querySelector("button:disabled")?.ariaLabel).observe(document.body, { subtree: true, attributes: true }) ?? true`)
	s.approved("a", "print(1)")
	b.holds(`window.off == "Run a now" && !document.querySelector("button:disabled")`)
}

func TestWhatIsTypedReachesAWatchedRunAndItsApproval(t *testing.T) {
	s := newSite(t)
	const script = `workflow { inputs = { env = { default = "production" }, who = "string" } } fs.append("marks", inputs.env .. " ")`
	path := s.write("job.lua", script)
	_, _ = s.engine.Run(t.Context(), path, workflows.RunOptions{Inputs: map[string]any{"who": "ann"}})
	wantTerms := func(ttl time.Duration, runs int) {
		t.Helper()
		s.rest()
		p, err := s.engine.Status().Profile(path)
		if s.must(err); p.State != approvals.StateApproved || p.Approval.Expires.Sub(p.Approval.At) != ttl || p.Approval.MaxRuns != runs || p.Approval.Runs != 0 {
			t.Fatalf("it is %s: %+v", p.State, p.Approval)
		}
	}
	b := s.browse()
	b.open(of("/workflow", path))
	b.fill("input.env", "staging", "ttl", "2d", "runs", "3")
	b.press("Watch a first run")
	b.shows("input who (string, required) has no value")
	b.holds(`[...document.links].find(a => a.textContent == "Go back").click() ?? true`)
	b.holds(`document.querySelector("[name=ttl]").value == "2d"`)
	b.fill("input.who", "ann")
	b.press("Watch a first run")
	b.shows("The approval lasts 2d, for at most 3 runs")
	b.press("yes")
	b.shows("success")
	wantTerms(48*time.Hour, 3)

	s.write("job.lua", script+" print(1)")
	b.open("/inbox")
	b.fill("input.env", "test", "input.who", "bob", "ttl", "5d", "runs", "7")
	b.press("Run now")
	b.press("yes")
	b.shows("success")
	wantTerms(5*24*time.Hour, 7)
	b.open(of("/workflow", path))
	b.fill("input.who", "cy")
	b.press("Run now")
	b.holds(`document.querySelector("h1 .good")?.textContent == "success"`)
	if wantTerms(5*24*time.Hour, 7); s.marks() != "staging test production " {
		t.Errorf("it ran with %q", s.marks())
	}
}

func TestAnApprovalTakesAPathThatWasTyped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := s.write("job.lua", `workflow { inputs = { to = { type = "path", default = "a/out" } } } fs.write(inputs.to, "")`)
	s.run(path, stores.StatusWaiting)
	action, fields := s.formWith("/inbox", "Approve without watching")
	fields.Set("seal", s.find(s.send("/inbox", nil), `name="seal" value="(\w+)"`))
	fields.Set("input.to", "b/out")
	s.want(200, "Approved job", action, fields)
	if _, err := s.engine.Run(t.Context(), path, workflows.RunOptions{Inputs: map[string]any{"to": "b/out"}}); err != nil {
		t.Error(err)
	}
}

func TestWhatAnotherPortReceivesCannotAct(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := s.approved("job", "print(1)")
	s.write("job.lua", "print(2)")
	received := make(chan http.Header, 10)
	neighbour := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r.Header }))
	defer neighbour.Close()
	b := s.browse()
	b.holds(`location.href = %q`, neighbour.URL)
	got := <-received
	if got.Get("Cookie") == "" || got.Get("Referer") != "" {
		t.Fatalf("the neighbour got %v", got)
	}
	b.holds(`location.origin == %q && localStorage.length == 0`, neighbour.URL)

	// With the cookie, and with any word of any page as the key.
	replay := []string{"Authorization", "", "Cookie", got.Get("Cookie"), "Origin", s.door.Local, "Sec-Fetch-Site", "same-origin"}
	seen := got.Get("Cookie")
	for _, page := range []string{"/", "/?token=", "/inbox", of("/workflow", path), "/audit", "/assets/forms.js", "/missing"} {
		seen += " " + s.send(page, nil, replay...).body
	}
	action, fields := s.formWith("/inbox", "Approve")
	for _, word := range append(regexp.MustCompile(`\w{16,}`).FindAllString(seen, -1), "") {
		fields.Set("key", word)
		for _, to := range []string{action, of("/workflow/run", path)} {
			if a := s.send(to, fields, replay...); a.status != http.StatusUnauthorized {
				t.Fatalf("%s with the key %q: status %d", to, word, a.status)
			}
		}
	}
	if strings.Contains(seen, s.door.Token()) || s.state(path) != approvals.StateChanged {
		t.Fatal("the cookie was enough")
	}

	// The person follows an alert's link in a new tab, and reloads.
	ctx, cancel := chromedp.NewContext(b.ctx)
	defer cancel()
	b = &tab{s, ctx}
	b.open("/inbox?path=" + url.QueryEscape(path))
	b.must(chromedp.Do(b.ctx, chromedp.Reload()))
	b.press("Approve")
	b.shows("Approved job")

	b.holds(`localStorage.clear() ?? true`)
	b.open("/")
	b.shows("This browser can only look")
	b.open("/?token=")
	b.fill("token", s.door.Token()+"\r")
	b.holds(`document.getElementById("keyless").hidden && localStorage.length == 1`)
}
