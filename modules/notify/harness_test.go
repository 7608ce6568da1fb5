package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/plans"
	"github.com/workflow-automator/wfa/modules/notify"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

const token = "123456:AAH-very-secret-token"

func parse(t *testing.T, config string) notify.Settings {
	t.Helper()
	var file struct {
		Notify   struct{ Default string }
		Channels map[string]notify.Channel
		Gateway  notify.Gateway
	}
	if err := toml.NewDecoder(strings.NewReader(config)).DisallowUnknownFields().Decode(&file); err != nil {
		t.Fatal(err)
	}
	return notify.Settings{Default: file.Notify.Default, Channels: file.Channels, Gateway: file.Gateway}
}

// bench runs scripts through the real engine. The secret "token" is set.
type bench struct {
	t             *testing.T
	dir, home     string
	env           []string
	dry, headless bool
	// onRetry, if set, is called before each pause between attempts.
	onRetry func()
	// The rest is of the last run.
	plan  *plans.Plan
	log   *workflows.Run
	said  string
	audit []stores.Record
}

func newBench(t *testing.T, config string, args ...any) *bench {
	t.Helper()
	b := &bench{t: t, dir: t.TempDir(), home: t.TempDir()}
	b.configure(config, args...)
	return b
}

func (b *bench) configure(config string, args ...any) {
	b.t.Helper()
	if err := os.WriteFile(filepath.Join(b.home, "config.toml"), fmt.Appendf(nil, config, args...), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) write(name, content string) {
	b.t.Helper()
	if err := os.WriteFile(filepath.Join(b.dir, name), []byte(content), 0o644); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) run(source string) *effect.Fault {
	b.t.Helper()
	b.write("job.lua", source)
	engine, err := workflows.Open(workflows.Options{
		Home: b.home, Dir: b.dir,
		// With a person at hand, a failed run sends no alert, so the mocks get only what the script sends.
		Approver: guard.ApproverFunc(func(_ context.Context, q guard.Question) (guard.Answer, error) {
			return "", fmt.Errorf("unexpected question: %s", q.Prompt)
		}),
		Environ: append([]string{"HOME=" + b.home, "WFA_SECRET_TOKEN=" + token}, b.env...),
	})
	if err != nil {
		b.t.Fatal(err)
	}
	defer engine.Close()
	if b.plan, err = engine.Plan("job.lua", nil); err != nil {
		return effect.AsFault(err, "")
	}
	b.said, b.audit = "", nil
	options := workflows.RunOptions{Seal: b.plan.Seal, DryRun: b.dry, Headless: b.headless, Observe: func(e guard.Event) {
		if b.said += e.Text + " " + e.Note + "\n"; e.Kind == guard.EventRetry && b.onRetry != nil {
			b.onRetry()
		}
	}}
	b.log, err = engine.Run(b.t.Context(), "job.lua", options)
	for record, err := range engine.Audit(stores.Query{}) {
		if err != nil {
			b.t.Fatal(err)
		}
		b.audit = append(b.audit, record)
	}
	if err != nil {
		return effect.AsFault(err, "")
	}
	return nil
}

func (b *bench) must(source string) {
	b.t.Helper()
	if fault := b.run(source); fault != nil {
		b.t.Fatalf("%v\nhint: %s", fault, fault.Hint)
	}
}

// fails runs a script whose message or hint must hold each of the words.
func (b *bench) fails(source string, words ...string) {
	b.t.Helper()
	fault := b.run(source)
	if fault == nil {
		b.t.Fatalf("%s did not fail", source)
	}
	contains(b.t, fault.Message+"\n"+fault.Hint, words...)
}

// hides checks all that the last run showed and kept.
func (b *bench) hides(secret string) {
	b.t.Helper()
	all := b.said + encode([]any{b.log, b.audit})
	err := filepath.WalkDir(b.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "config.toml" {
			var data []byte
			data, err = os.ReadFile(path)
			all += string(data)
		}
		return err
	})
	if at := strings.Index(all, secret); err != nil || at >= 0 {
		b.t.Errorf("error %v; the secret shows in %q", err, all[max(at-200, 0):max(at+len(secret), 0)])
	}
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if encode(got) != encode(want) {
		t.Errorf("got  %s\nwant %s", encode(got), encode(want))
	}
}

// request is one that a mock took.
type request struct {
	*http.Request
	body string
	at   time.Time
}

// get follows a path through the JSON body.
func (r request) get(path ...any) (v any) {
	_ = json.Unmarshal([]byte(r.body), &v)
	for _, step := range path {
		if list, ok := v.([]any); ok {
			v = list[step.(int)]
		} else if object, ok := v.(map[string]any); ok {
			v = object[step.(string)]
		} else {
			return nil
		}
	}
	return v
}

func (r request) text(path ...any) string {
	s, _ := r.get(path...).(string)
	return s
}

// upload returns the name and content of a multipart form's file.
func (r request) upload(field string) []string {
	r.Body = io.NopCloser(strings.NewReader(r.body))
	file, header, err := r.FormFile(field)
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(file)
	return []string{header.Filename, string(data)}
}

// reply is a mock's answer. The status 0 drops the connection.
type reply struct {
	status           int
	body, retryAfter string
}

// mock is a loopback service. It gives the scripted replies first, and then judges by its rule.
type mock struct {
	url      string
	mu       sync.Mutex
	script   []reply
	all      []request
	accepted []request
}

func newMock(t *testing.T, rule func(request) reply, script ...reply) *mock {
	m := &mock{script: script}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r := request{req.Clone(t.Context()), string(body), time.Now()}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.all = append(m.all, r)
		var answer reply
		if len(m.script) > 0 {
			answer, m.script = m.script[0], m.script[1:]
		} else if answer = rule(r); answer.status/100 == 2 {
			m.accepted = append(m.accepted, r)
		}
		if answer.status == 0 {
			panic(http.ErrAbortHandler)
		}
		if answer.retryAfter != "" {
			w.Header().Set("Retry-After", answer.retryAfter)
		}
		w.WriteHeader(answer.status)
		_, _ = io.WriteString(w, answer.body)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func accept(request) reply { return reply{status: 200, body: `{"ok":true}`} }

// took returns the requests that the rule accepted, after checking their number and that of all.
func (m *mock) took(t *testing.T, accepted, all int) []request {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.accepted) != accepted || len(m.all) != all {
		t.Fatalf("the service accepted %d of %d requests, want %d of %d", len(m.accepted), len(m.all), accepted, all)
	}
	return slices.Clone(m.accepted)
}
