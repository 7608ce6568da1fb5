package ui

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
	"github.com/workflow-automator/wfa/workflows/door"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "job" {
		if Work(context.Background(), os.Stdin, os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// site is a dashboard with a home of its own. A test that starts a child must not be
// parallel: the guard takes the child for part of any run that this process has under way.
type site struct {
	testing.TB
	dir     string
	environ []string
	engine  *workflows.Engine
	door    *door.Door
	server  *Server
	// other is a server that answers everything, and whose bodies arrive in heard. proxy is the base address.
	other, proxy string
	heard        chan string
}

func newSite(t testing.TB) *site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	s := &site{TB: t, dir: filepath.Join(dir, "flows"), heard: make(chan string, 100)}
	s.must(err)
	for _, address := range []*string{&s.other, &s.proxy} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if to := r.FormValue("to"); to != "" {
				http.Redirect(w, r, to, http.StatusFound)
			} else if len(body) > 0 {
				s.heard <- string(body)
			} else if wait, err := time.ParseDuration(r.FormValue("wait")); err == nil {
				time.Sleep(wait)
			}
			fmt.Fprint(w, "{}")
		}))
		t.Cleanup(server.Close)
		*address = server.URL
	}
	s.environ = []string{"HOME=" + dir, "WFA_HOME=" + dir + "/wfa", "PATH=" + os.Getenv("PATH"), "WFA_SECRET_HOOK=" + s.other + "/hook"}
	s.write("../wfa/config.toml", fmt.Sprintf("[dashboard]\nbase_url = %q\n[channels.team]\ntype = \"webhook\"\nurl_secret = \"hook\"\n", s.proxy))
	s.engine, err = workflows.Open(workflows.Options{Environ: s.environ, Dir: s.dir})
	s.must(err)
	s.door, err = s.engine.OpenDoor("127.0.0.1:0")
	s.must(err)
	self, err := os.Executable()
	s.must(err)
	s.server, err = New(s.engine, s.door, func() *exec.Cmd {
		child := exec.Command(self, "job")
		child.Env = append(child.Env, s.environ...)
		child.Env = append(child.Env, "GORACE=atexit_sleep_ms=0")
		return child
	})
	s.must(err)
	served := make(chan error)
	go func() { served <- s.server.Serve(t.Context()) }()
	t.Cleanup(func() {
		s.must(<-served)
		s.rest()
		s.door.Close()
	})
	return s
}

func (s *site) rest() {
	s.until("the children end", func() bool {
		s.server.jobs.mu.Lock()
		defer s.server.jobs.mu.Unlock()
		return s.server.jobs.running == 0
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) until(what string, done func() bool) {
	s.Helper()
	for end := time.Now().Add(30 * time.Second); !done(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *site) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(s.dir, 0o700))
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "$OTHER", s.other)), 0o600))
	return path
}

// approved writes a workflow, approves it and returns its path.
func (s *site) approved(name, source string) string {
	s.Helper()
	path := s.write(name+".lua", source)
	plan, err := s.engine.Plan(path, nil)
	s.must(err)
	_, _, err = s.engine.Approve(s.Context(), path, workflows.ApproveOptions{Terms: runner.Terms{Seal: plan.Seal, Yes: true, Force: true}})
	s.must(err)
	return path
}

func (s *site) run(path, status string) *workflows.Run {
	s.Helper()
	run, err := s.engine.Run(s.Context(), path, workflows.RunOptions{})
	if run == nil || run.Status != status {
		s.Fatalf("%s did not end as %s: %v", path, status, err)
	}
	return run
}

func (s *site) state(path string) approvals.State {
	p, err := s.engine.Status().Profile(path)
	s.must(err)
	return p.State
}

func (s *site) store() *stores.Store {
	_, data := s.engine.Folders()
	store, err := stores.Open(data)
	s.must(err)
	return store
}

// answer is a response, after its redirects.
type answer struct {
	status     int
	path, body string
}

// send makes a request with the token, and then with the pairs of headers. A form makes it a POST.
func (s *site) send(path string, form url.Values, headers ...string) answer {
	s.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequest(method, s.door.Local+path, strings.NewReader(form.Encode()))
	s.must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "Bearer "+s.door.Token())
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	res, err := http.DefaultClient.Do(req)
	s.must(err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	s.must(err)
	return answer{res.StatusCode, res.Request.URL.Path, string(body)}
}

// want sends a request whose answer must have a status and a text.
func (s *site) want(status int, text, path string, form url.Values) answer {
	s.Helper()
	a := s.send(path, form)
	if a.status != status || !strings.Contains(a.body, text) {
		s.Fatalf("%s: want %d with %q, got %d:\n%s", path, status, text, a.status, a.body)
	}
	return a
}

// await reloads a page until it has a text.
func (s *site) await(a answer, text string) answer {
	s.Helper()
	s.until(a.path+" shows "+text, func() bool {
		a = s.send(a.path, nil)
		return strings.Contains(a.body, text)
	})
	return a
}

// find returns what the group of a pattern matches in the page.
func (s *site) find(a answer, pattern string) string {
	s.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		s.Fatalf("no %s in:\n%s", pattern, a.body)
	}
	return match[1]
}

func of(page, path string) string { return page + "?path=" + url.QueryEscape(path) }

func form(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return values
}
