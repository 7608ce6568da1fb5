package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

// site is one home with every interface open on it, until the row ends.
type site struct {
	*lab
	wfa    command
	engine *workflows.Engine
	agent  *mcp.ClientSession
	// dashboard and hooks are the addresses of a daemon that serves both.
	dashboard, hooks, token string
}

// newSite makes a home with the sweep's config. Its daemon starts with serve.
func (l *lab) newSite(s sweep) *site {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	if l.keep(err); err != nil {
		return nil
	}
	l.keep(spare.Close())
	at := &site{lab: l, wfa: command{label: "wfa", argv: []string{l.wfa}, home: l.folder(), env: s.env}, hooks: "http://" + spare.Addr().String()}
	config := fmt.Sprintf("%s\n[daemon]\nlisten = %q\n[dashboard]\nlisten = '127.0.0.1:0'\n[agents]\nallowed_sites = [%q]\nallowed_models = ['default']\n",
		s.config, spare.Addr(), s.host)
	l.keep(os.WriteFile(filepath.Join(at.wfa.home, "config.toml"), []byte(config), 0o600))
	at.engine, err = workflows.Open(workflows.Options{Home: at.wfa.home, Dir: l.dir, Environ: l.prepare(at.wfa).Env})
	l.keep(err)
	at.agent = l.connect(at.wfa)
	return at
}

// connect starts an MCP server for the row, whose person says yes to every form.
func (l *lab) connect(wfa command) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "yes"}}, nil
		},
	})
	session, err := client.Connect(l.ctx, &mcp.CommandTransport{Command: l.prepare(wfa.with("mcp"))}, nil)
	if l.keep(err); err == nil {
		context.AfterFunc(l.ctx, func() { session.Close() })
	}
	return session
}

func callTool(ctx context.Context, agent *mcp.ClientSession, name string, args map[string]any) (string, error) {
	res, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		return "", err
	}
	text := res.Content[0].(*mcp.TextContent).Text
	if res.IsError {
		return "", errors.New(tail(text))
	}
	return text, nil
}

// serve starts the daemon with its dashboard, and returns what stops it.
func (s *site) serve() (stop func()) {
	daemon := s.prepare(s.wfa.with("daemon", "--ui"))
	out, err := daemon.StdoutPipe()
	if s.keep(cmp.Or(err, daemon.Start())); daemon.Process == nil {
		return func() {}
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	link, err := url.Parse(strings.TrimSpace(line))
	if s.keep(err); err == nil {
		s.dashboard, s.token = "http://"+link.Host, link.Query().Get("token")
	}
	return func() { s.keep(stopDaemon(daemon)) }
}

// visit asks the dashboard, as in "GET /inbox", and follows its redirects.
func (s *site) visit(request string) (string, error) {
	method, target, _ := strings.Cut(request, " ")
	form := ""
	if method == http.MethodPost {
		target, form, _ = strings.Cut(target, "?")
	}
	return s.fetch(method, s.dashboard+target, s.token, form)
}

func (s *site) fetch(method, address, token, body string) (string, error) {
	req, err := http.NewRequestWithContext(s.ctx, method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	if res.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %s: %s", method, req.URL.Path, res.Status, tail(string(page)))
	}
	return string(page), err
}

// awaitRun has start begin a run of the workflow at path in another process, and returns that
// run once it has succeeded. It looks seldom, since the run's own record tells when it ended.
func (s *site) awaitRun(path string, start func() (string, error)) (run stores.Run, took time.Duration, err error) {
	began := time.Now()
	if _, err := start(); err != nil {
		return run, 0, err
	}
	for time.Since(began) < 2*time.Minute {
		waited := s.sleep(100 * time.Millisecond)
		runs, err := s.engine.Runs(stores.RunQuery{Path: path, Since: began})
		if err != nil || waited != nil {
			return run, 0, cmp.Or(err, waited)
		}
		if at := slices.IndexFunc(runs, func(r stores.Run) bool { return r.Status != stores.StatusRunning }); at >= 0 {
			if run = runs[at]; run.Status != stores.StatusSuccess {
				err = fmt.Errorf("the run is %s: %s", run.Status, run.Error)
			}
			return run, run.Completed.Sub(began), err
		}
	}
	return run, 0, fmt.Errorf("no run of %s ended", path)
}

// asJSON gives what a method of the engine returned as a command would print it.
func asJSON[T any](result T, err error) func() (string, error) {
	return func() (string, error) {
		text, unprintable := json.Marshal(result)
		return string(text), cmp.Or(err, unprintable)
	}
}
