package guard_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// everyHandle uses each handle on the files a.txt and b.txt, the folder sub, a site, a database and a secret.
func everyHandle(address string) map[string]func(context.Context, *guard.Handles) error {
	type ctx = context.Context
	return map[string]func(ctx, *guard.Handles) error{
		"Stat":     func(_ ctx, h *guard.Handles) error { return errOf(h.Stat("a.txt")) },
		"Open":     func(_ ctx, h *guard.Handles) error { return errOf(h.Open("a.txt")) },
		"Stream":   func(_ ctx, h *guard.Handles) error { return errOf(h.Stream("a.txt")) },
		"Folder":   func(_ ctx, h *guard.Handles) error { return errOf(h.Folder("sub")) },
		"Create":   func(_ ctx, h *guard.Handles) error { return errOf(h.Create("b.txt", 0o600)) },
		"Append":   func(_ ctx, h *guard.Handles) error { return h.Append("b.txt", "x") },
		"Mkdir":    func(_ ctx, h *guard.Handles) error { return h.Mkdir("b.txt", 0o700) },
		"CopyLink": func(_ ctx, h *guard.Handles) error { return h.CopyLink("a.txt", "b.txt") },
		"Remove":   func(_ ctx, h *guard.Handles) error { return h.Remove("a.txt") },
		"Move":     func(c ctx, h *guard.Handles) error { return h.Move(c, "a.txt", "b.txt", true) },
		"Run":      func(c ctx, h *guard.Handles) error { return errOf(h.Run(c, guard.Streams{})) },
		"Request":  func(c ctx, h *guard.Handles) error { return errOf(send(c, h, address, true)) },
		"Service":  func(_ ctx, h *guard.Handles) error { return errOf(h.Service("database", "shop")) },
		"Reveal":   func(_ ctx, h *guard.Handles) error { return errOf(h.Reveal(effect.Secret("pass"))) },
		"Spend":    func(_ ctx, h *guard.Handles) error { return h.Spend(guard.Tokens{Input: 1}) },
	}
}

// send makes a GET request, and returns the status and the body.
func send(ctx context.Context, h *guard.Handles, address string, follow bool, edits ...func(*http.Request)) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	for _, edit := range edits {
		edit(req)
	}
	res, err := h.Request(req, follow)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return fmt.Sprint(res.StatusCode, " ", string(body)), err
}

func TestEveryHandleIsDeadAfterItsCall(t *testing.T) {
	r, s := newRig(t, setup{}), newSite(t, nil)
	r.put("a.txt", "a")
	r.put("sub/c.txt", "c")
	e := onFiles(file(effect.Remove, "a.txt"), file(effect.Write, "b.txt"), tree(effect.Read, "sub"))
	e.Command, e.Request, e.Metered = line("touch b.txt").Command, get(s.URL).Request, true
	e.Uses, e.Payload = []effect.Use{{Kind: "database", Name: effect.Plain("shop")}}, []effect.Text{effect.Secret("pass")}
	var (
		late           *guard.Handles
		reading, below fs.File
		folder         fs.FS
		writing        *guard.File
	)
	must(t, r.do(e, func(_ context.Context, h *guard.Handles) (err error) {
		late = h
		equal(t, "call", guard.CallOf(h).Call, e.Call)
		reading, err = h.Open("a.txt")
		must(t, err)
		folder, err = h.Folder("sub")
		must(t, err)
		below, err = folder.Open("c.txt")
		must(t, err)
		writing, err = h.Create("b.txt", 0o600)
		return err
	}))

	for name, use := range everyHandle(s.URL) {
		t.Run(name, func(t *testing.T) { wantFault(t, use(r.ctx, late), effect.KindRefused, "after its call had ended") })
	}
	for name, err := range map[string]error{
		"reading a file": errOf(io.ReadAll(reading)), "reading a folder": errOf(fs.ReadFile(folder, "c.txt")),
		"reading a folder's file": errOf(io.ReadAll(below)), "listing a folder": errOf(fs.ReadDir(folder, ".")),
		"Write": errOf(writing.Write([]byte("x"))), "WriteString": errOf(writing.WriteString("x")),
		"Chmod": writing.Chmod(0o644), "Commit": writing.Commit(),
	} {
		if err == nil {
			t.Errorf("%s worked after the call", name)
		}
	}
	closed := false
	late.OnClose(func() { closed = true })
	equal(t, "a late cleanup ran at once", closed, true)
	equal(t, "call", guard.CallOf(late), nil)
	equal(t, "files", r.content("a.txt")+" "+r.content("b.txt"), "a missing")
	equal(t, "requests", s.hits.Load(), 0)
}

func TestNoHandleReachesWhatItsEffectDoesNotName(t *testing.T) {
	s := newSite(t, nil)
	for name, use := range everyHandle(s.URL) {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{})
			r.put("a.txt", "a")
			wantFault(t, r.do(onFiles(file(effect.Write, "other.txt")), use), effect.KindRefused, "does not name")
			equal(t, "audit", r.audit(), "intent refusal:undeclared outcome:"+stores.StatusRefused)
			equal(t, "script stopped", r.stopped(), true)
			equal(t, "files", r.content("a.txt")+" "+r.content("b.txt"), "a missing")
		})
	}
	equal(t, "requests", s.hits.Load(), 0)
}
