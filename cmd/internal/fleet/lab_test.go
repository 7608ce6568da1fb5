package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/workflow-automator/wfa/cmd/internal/cli"
	"github.com/workflow-automator/wfa/workflows"
)

// asCommand makes the test binary wfa-worker or, after the word wfa or pack, one of those. The tests' own
// process writes no audit: while it had a journal open, its children would count as a run's programs.
const asCommand = "WFA_TEST_AS_WORKER"

// patience is how long a test waits for anything, on a machine that may be loaded.
const patience = 4 * time.Minute

const config = `
channels.default = { type = "webhook", url = "SITE/alert" }
llm = { provider = "openai", base_url = "SITE" }`

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(asCommand) == "":
		os.Exit(m.Run())
	case os.Args[1] == "wfa":
		os.Exit(cli.Main(os.Args[2:]))
	case os.Args[1] != "pack":
		os.Exit(Main(os.Args[1:]))
	}
	if err := printJob(os.Args[2]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func printJob(name string) error {
	engine, err := workflows.Open(workflows.Options{})
	if err != nil {
		return err
	}
	defer engine.Close()
	p, err := engine.Bundles().Pack(name, nil)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(jobOf(p, "default", 0, nil))
}

// lab is a real Temporal server, an approver's machine, and a site that counts requests.
type lab struct {
	testing.TB
	dir, port string
	temporal  *exec.Cmd
	cluster   cluster
	approver  *workflows.Engine
	site      *site
	// settings are further variables.
	settings []string
}

// site counts requests by their path.
type site struct {
	*httptest.Server
	mu     sync.Mutex
	counts map[string]int
	alerts string
	// holds reports whether a request, made by the worker with that secret, gets no answer. It is called under mu.
	holds func(path, secret string) bool
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	secret := r.Header.Get("X-Token")
	s.mu.Lock()
	if s.counts[r.URL.Path]++; r.URL.Path == "/alert" {
		s.alerts += string(body)
	}
	if folder, gated := strings.CutSuffix(r.URL.Path, "/gate"); gated && s.counts[folder+"/open"] == 0 {
		w.WriteHeader(http.StatusLocked)
	}
	held := s.holds != nil && s.holds(r.URL.Path, secret)
	s.mu.Unlock()
	if held {
		<-r.Context().Done()
	}
	if strings.HasSuffix(r.URL.Path, "/chat/completions") {
		fmt.Fprint(w, `{"choices": [{"message": {"role": "assistant", "content": "yes"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 30, "completion_tokens": 10}}`)
		return
	}
	fmt.Fprint(w, "seen "+secret)
}

func (s *site) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *site) count(path string) (n int) {
	s.with(func() { n = s.counts[path] })
	return n
}

func newLab(t testing.TB) *lab {
	if _, err := exec.LookPath("temporal"); err != nil && os.Getenv("CI") != "" {
		t.Fatal("temporal is not installed")
	} else if err != nil {
		t.Skip("needs temporal, from conda-forge's temporalio-cli")
	}
	l := &lab{TB: t, dir: t.TempDir(), site: &site{counts: map[string]int{}}}
	l.site.Server = httptest.NewServer(l.site)
	t.Cleanup(l.site.Close)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	_, l.port, _ = net.SplitHostPort(free.Addr().String())
	free.Close()
	l.startTemporal()
	l.write("approver/config.toml", config)
	l.approver, err = workflows.Open(workflows.Options{Dir: l.dir, Environ: l.environ("approver")})
	l.must(err)
	t.Cleanup(func() { l.approver.Close() })
	return l
}

// in returns the lab for a subtest.
func (l *lab) in(t testing.TB) *lab {
	sub := *l
	sub.TB = t
	return &sub
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) until(what string, done func() bool) {
	l.Helper()
	for start := time.Now(); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			l.Fatal("gave up waiting until " + what)
		}
	}
}

func (l *lab) environ(machine string) []string {
	return append([]string{
		asCommand + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(l.dir, "home"), "WFA_HOME=" + filepath.Join(l.dir, machine),
		"TEMPORAL_ADDRESS=127.0.0.1:" + l.port,
	}, l.settings...)
}

func kill(process *exec.Cmd) {
	_ = process.Process.Kill() // it may have ended
	_ = process.Wait()
}

// launch starts a process whose output goes to a file, the end of which a failed test shows.
func (l *lab) launch(name string, process *exec.Cmd) (output string) {
	f, err := os.CreateTemp(l.dir, name+"-*.log")
	l.must(err)
	defer f.Close()
	process.Stdout, process.Stderr = f, f
	l.must(process.Start())
	l.Cleanup(func() {
		if kill(process); l.Failed() {
			l.Logf("%s said:\n%s", name, lastOf(contents(f.Name()), 2000))
		}
	})
	return f.Name()
}

func contents(path string) string {
	data, _ := os.ReadFile(path) // it may not be there yet
	return string(data)
}

func lastOf(text string, n int) string { return text[max(0, len(text)-n):] }

func (l *lab) startTemporal() {
	l.temporal = exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", l.port,
		"--db-filename", filepath.Join(l.dir, "temporal.db"), "--log-level", "error")
	l.temporal.Env = l.environ("server")
	l.launch("temporal", l.temporal)
	l.until("Temporal is up", func() bool {
		c, err := client.Dial(client.Options{HostPort: "127.0.0.1:" + l.port, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		if err != nil {
			return false
		}
		l.Cleanup(c.Close)
		l.cluster = cluster{c}
		_, err = c.ListWorkflow(l.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
		return err == nil
	})
}

func secretOf(machine string) string { return "s3cret-of-" + machine }

// serve starts a worker, which has a secret of its own and sends its alerts to the site.
func (l *lab) serve(machine string, flags ...string) *exec.Cmd {
	key, err := l.approver.Bundles().Key()
	l.must(err)
	l.write(machine+"/config.toml", config)
	process := exec.Command(os.Args[0], append([]string{"serve"}, flags...)...)
	process.Env = append(l.environ(machine), "WFA_TRUST="+key.String(), "WFA_SECRET_TOKEN="+secretOf(machine))
	output := l.launch(machine, process)
	l.until(machine+" serves", func() bool { return strings.Contains(contents(output), "serves the queue") })
	return process
}

func (l *lab) write(name, text string) {
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "SITE", l.site.URL)), 0o600))
}

// approve writes a workflow, in which SITE stands for the site's address.
func (l *lab) approve(name, source string, terms ...string) {
	l.Helper()
	file := "flows/" + name + ".lua"
	l.write(file, source)
	plan, err := l.approver.Plan(file, nil)
	l.must(err)
	l.command(0, "", append([]string{"wfa", "approve", file, "--seal", plan.Seal, "--yes"}, terms...)...)
}

// command runs wfa-worker on the approver's machine, and wants an exit code and a text in what it says.
func (l *lab) command(code int, says string, args ...string) (stdout string) {
	l.Helper()
	ctx, done := context.WithTimeout(l.Context(), patience)
	defer done()
	var out, errs bytes.Buffer
	process := exec.CommandContext(ctx, os.Args[0], args...)
	process.Dir, process.Env, process.Stdout, process.Stderr = l.dir, l.environ("approver"), &out, &errs
	_ = process.Run() // the exit code tells
	if got := process.ProcessState.ExitCode(); got != code || !strings.Contains(out.String()+errs.String(), says) {
		l.Fatalf("wfa-worker %s: exit code %d, want %d and %q:\n%s%s", strings.Join(args, " "), got, code, says, lastOf(out.String(), 3000), &errs)
	}
	return out.String()
}

// outcome is command for one that reports a run.
func (l *lab) outcome(code int, says string, args ...string) (o outcome) {
	l.Helper()
	l.must(json.Unmarshal([]byte(l.command(code, says, append(args, "--json")...)), &o))
	return o
}

func (l *lab) job(name string, lostAfter time.Duration) (j job) {
	l.must(json.Unmarshal([]byte(l.command(0, "", "pack", name)), &j))
	j.LostAfter = lostAfter
	return j
}

func (l *lab) start(j job) string {
	id := newID(j.Workflow)
	l.must(l.cluster.start(l.Context(), id, j))
	return id
}

func (l *lab) await(id string) *outcome {
	l.Helper()
	ctx, done := context.WithTimeout(l.Context(), patience)
	defer done()
	o, err := l.cluster.await(ctx, id, func(*outcome) {})
	l.must(err)
	return o
}
