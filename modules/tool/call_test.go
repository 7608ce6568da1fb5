package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/workflow-automator/wfa/modules/internal/moduletest"
	"github.com/workflow-automator/wfa/modules/notify"
	"github.com/workflow-automator/wfa/modules/tool"
)

const token = "the-servers-token"

// TestMain lets the test binary be an MCP server. A stubborn one outlasts its input.
func TestMain(m *testing.M) {
	if kind := os.Getenv("SERVE"); kind != "" {
		fmt.Fprintln(os.Stderr, "starting with", os.Getenv("TOKEN"))
		_ = newServer().Run(context.Background(), &mcp.StdioTransport{})
		if kind == "stubborn" {
			time.Sleep(time.Minute)
		}
		return
	}
	os.Exit(m.Run())
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	text := func(s string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
	}
	add := func(name string, do func(ctx context.Context, args json.RawMessage) *mcp.CallToolResult) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return do(ctx, r.Params.Arguments), nil
		})
	}
	add("echo", func(_ context.Context, args json.RawMessage) *mcp.CallToolResult {
		res := text(string(args))
		res.StructuredContent = args
		return res
	})
	add("pid", func(context.Context, json.RawMessage) *mcp.CallToolResult { return text(strconv.Itoa(os.Getpid())) })
	add("env", func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return text(strings.Join(os.Environ(), " "))
	})
	add("picture", func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}}}
	})
	add("hang", func(ctx context.Context, _ json.RawMessage) *mcp.CallToolResult {
		select {
		case <-ctx.Done():
		case <-time.After(3 * time.Second): // the client's notice may be lost when the run ends
		}
		return text("")
	})
	add("die", func(context.Context, json.RawMessage) *mcp.CallToolResult { os.Exit(7); return nil })
	type pair struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	mcp.AddTool(server, &mcp.Tool{Name: "divide"}, func(_ context.Context, _ *mcp.CallToolRequest, p pair) (*mcp.CallToolResult, map[string]int, error) {
		if p.B == 0 {
			return nil, nil, errors.New("division by zero")
		}
		return nil, map[string]int{"quotient": p.A / p.B}, nil
	})
	return server
}

func folder(t *testing.T, config string, args ...any) *moduletest.Folder {
	f := moduletest.New(t)
	f.Env = []string{"WFA_SECRET_TOKEN=" + token, "WFA_SECRET_DB=hunter2-hunter2", "PRIVATE=yes"}
	f.Configure(fmt.Sprintf(config, args...))
	return f
}

func program(t *testing.T, kind string) *moduletest.Folder {
	self, _ := os.Executable()
	return folder(t, "[mcp.kit]\ncommand = %q\nenv = { SERVE = %q }\nenv_secrets = { TOKEN = 'token' }", self, kind)
}

const everyResult = `
assert(tool.call("kit.divide", { a = 6, b = 2 }).quotient == 3)
local sent = json.decode('{"z":9007199254740993,"a":[]}')
assert(json.encode(tool.call("kit.echo", sent)) == json.encode(sent))
assert(next(tool.call("kit.echo")) == nil and next(tool.call("kit.echo", {})) == nil)
assert(secret.redact(tool.call("kit.echo", { password = secret("db") }).password) == "[secret db]")
assert(tool.call("kit.picture")[1].mimeType == "image/png")
local _, err = pcall(tool.call, "kit.divide", { a = 1, b = 0 })
assert(err.kind == "tool" and err.message:find("division by zero"), err)
_, err = pcall(tool.call, "kit.devide")
assert(err.kind == "tool" and err.hint == 'did you mean "divide"?', err)
_, err = pcall(tool.call, "kit.hang", {}, { timeout = "50ms" })
assert(err.kind == "timeout", err)
assert(tool.call("kit.echo", { still = true }).still)
`

func TestProgram(t *testing.T) {
	t.Parallel()
	run := program(t, "plain").Must(everyResult + `
		local env = tool.call("kit.env")
		assert(secret.redact(env):find("TOKEN=[secret token]", 1, true) and not env:find("PRIVATE") and not env:find("WFA_SECRET"), env)`)
	if log, _ := os.ReadFile(run.OutputFile); string(log) != "starting with [secret token]\n" {
		t.Errorf("the log has %q", log)
	}
}

func TestProgramStartsOnceAndEndsWithTheRun(t *testing.T) {
	t.Parallel()
	run := program(t, "stubborn").Must(`workflow { restricted_mode = true }
		local pids = parallel.map({ 1, 2, 3, 4 }, function() return tool.call("kit.pid") end)
		for _, pid in ipairs(pids) do assert(pid == pids[1]) end
		return tonumber(pids[1])`)
	if pid, err := strconv.Atoi(string(run.Outputs)); err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		t.Errorf("server %s is still there", run.Outputs)
	}
}

func TestProgramsThatFail(t *testing.T) {
	t.Parallel()
	program(t, "plain").Must(`
		local _, err = pcall(tool.call, "kit.die")
		assert(err.message:find("exit code 7; the tool may have acted"), err)
		_, err = pcall(tool.call, "kit.pid")
		assert(err.message:find("exit code 7$"), err)`)
	for config, want := range map[string]string{
		"command = 'no-such-server'":                               `cannot find the program "no-such-server"`,
		"command = 'sh'\nargs = ['-c', 'echo no key >&2; exit 3']": "sh ended with exit code 3 [no key]",
		"command = 'sh'\nargs = ['-c', 'echo Hello; cat >&2']":     "no answer from the server kit",
		"command = 'sleep'\nargs = ['60']":                         "timed out",
	} {
		limit := map[bool]string{true: "50ms", false: "1m"}[want == "timed out"]
		run, err := folder(t, "[mcp.kit]\n%s", config).Run(`tool.call("kit.any", {}, { timeout = "` + limit + `" })`)
		if err == nil || !strings.Contains(fmt.Sprint(err, run.Error.Details), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestServerAtAnAddress(t *testing.T) {
	t.Parallel()
	server := newServer()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer site.Close()
	folder(t, "[mcp.kit]\nurl = %q\ntoken_secret = 'token'", site.URL).Must(everyResult)
	for range server.Sessions() {
		t.Error("the run left its session open")
	}
	if _, err := folder(t, "[mcp.kit]\nurl = %q", site.URL).Run(`tool.call("kit.echo")`); err == nil || !strings.Contains(err.Error(), "Unauthorized") {
		t.Errorf("got %v", err)
	}
}

func TestGateway(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Args struct{ Status int } }
		if json.Unmarshal(body, &asked) != nil || r.URL.Path != "/tools/invoke" || r.Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("got %s %s", r.URL, body)
		}
		switch status := asked.Args.Status; {
		case calls.Add(1) > 1 || status == 0:
			fmt.Fprintf(w, `{"ok":true,"result":%s}`, body)
		case status < 0:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(status)
			fmt.Fprint(w, `{"ok":false,"error":{"type":"some_error","message":"not now"}}`)
		}
	}))
	defer site.Close()
	f := folder(t, "[gateway]\nurl = %q\ntoken_secret = 'token'\n[tools]\nread_only = ['look']", site.URL)
	if run := f.Must(`return tool.call("a.b", { q = 1 })`); string(run.Outputs) != `{"tool":"a.b","args":{"q":1}}` {
		t.Errorf("got %s", run.Outputs)
	}
	for _, c := range []struct {
		source string
		calls  int32
		want   string
	}{
		{`tool.call("act", { status = 429 })`, 2, ""},
		{`tool.call("look", { status = 500 })`, 2, ""},
		{`tool.call("look", { status = -1 })`, 2, ""},
		{`tool.call("act", { status = 500 })`, 1, "500 Internal Server Error: not now"},
		{`tool.call("act", { status = 200 })`, 1, "not now"},
		{`tool.call("act", { status = -1 })`, 1, "may have acted"},
		{`tool.call("act", { text = ("x"):rep(3e6) })`, 0, "larger than the 2 MiB"},
		{`tool.call("act", { 1, 2 })`, 0, "a table with keys"},
		{`tool.call(("tca"):reverse())`, 0, "no grant to use tool act"},
		{`workflow { allowed_secrets = { db = { "db.example.com" } } } tool.call("act", { p = secret("db") })`, 0, `give secret "db" to tool:act`},
	} {
		calls.Store(0)
		if _, err := f.Run(c.source); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || calls.Load() != c.calls {
			t.Errorf("%s: %d calls, %v", c.source, calls.Load(), err)
		}
	}
	if _, err := moduletest.New(t).Run(`tool.call("act")`); err == nil || !strings.Contains(err.Error(), `unknown tool "act"`) {
		t.Errorf("got %v", err)
	}
}

func TestSettingsAreChecked(t *testing.T) {
	one := func(name string, s tool.Server) tool.Settings {
		return tool.Settings{Servers: map[string]tool.Server{name: s}}
	}
	for want, s := range map[string]tool.Settings{
		"has no token":       {Gateway: notify.Gateway{URL: "http://localhost"}},
		"gateway.url is not": {Gateway: notify.Gateway{TokenSecret: "t"}},
		"no dot":             one("a.b", tool.Server{Command: "x"}),
		"exactly one":        one("a", tool.Server{}),
		"the url is not":     one("a", tool.Server{URL: "localhost"}),
		"go with a command":  one("a", tool.Server{URL: "http://localhost", Args: []string{"x"}}),
		"goes with a url":    one("a", tool.Server{Command: "x", TokenSecret: "t"}),
		"not their values":   one("a", tool.Server{Command: "x", EnvSecrets: map[string]string{"K": "a b"}}),
	} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
