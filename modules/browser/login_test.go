package browser_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/browser"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows"
)

const (
	signIn = `
		local page = browser.open("SITE/login")
		page:fill("label=Password", secret("password"))
		page:press("label=Password", "Enter")
		page:eval("localStorage.kept = 'kept'")`
	whoAmI = `
		local page = browser.open("SITE/me")
		print(page:text(), page:eval("localStorage.kept"))`
	nobody = "cookies:\tnil"
	day    = 24 * time.Hour
)

// guard returns a guard on the world's store, as a scheduler has one.
func (w *world) guard() *runner.Guard {
	_, data := w.engine().Folders()
	store, err := stores.Open(data)
	w.check(err)
	w.Cleanup(func() { store.Close() })
	return runner.New(store, runner.Settings{Now: func() time.Time { return time.Now().Add(w.later) }})
}

func (w *world) profiles() []string {
	_, data := w.engine().Folders()
	found, _ := filepath.Glob(filepath.Join(data, "sessions", "*", "profile"))
	return found
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			w.Fatalf("still waiting until %s", what)
		}
	}
}

// nothingLeft checks that no process names the world's folders, and that no temporary one is left.
func (w *world) nothingLeft() {
	w.Helper()
	w.until("the browser's processes are gone", func() bool {
		list, err := exec.Command("ps", "axww", "-o", "command").Output()
		w.check(err)
		return !strings.Contains(string(list), w.home) && !strings.Contains(string(list), w.temp)
	})
	if left, _ := filepath.Glob(filepath.Join(w.temp, "wfa-browser-*")); left != nil {
		w.Errorf("left behind: %q", left)
	}
}

func TestALoginStaysWithItsWorkflowUntilItIsStale(t *testing.T) {
	w := newWorld(t)
	w.must(signIn)
	w.equal(w.must(whoAmI), "cookies: dated=2 session=1\tkept")
	if info, err := os.Stat(filepath.Dir(w.profiles()[0])); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the profile's folder is %v, %v", info.Mode(), err)
	}
	_, err := w.runAs("second.lua", whoAmI)
	w.check(err)
	w.equal(w.printed.String(), nobody+"\n")

	w.later = 8 * day
	w.equal(w.must(whoAmI), nobody)
	w.equal(fmt.Sprint(len(w.profiles())), "1")
	w.nothingLeft()
}

func TestClearSessionWipesAfterAFailure(t *testing.T) {
	w := newWorld(t)
	w.stops(effect.KindScript, "oops", "workflow { clear_session = true }"+signIn+"\nerror('oops')")
	w.equal(fmt.Sprint(w.profiles()), "[]")
	w.nothingLeft()
}

func TestClearSessionWipesThoughNoBrowserStarted(t *testing.T) {
	w := newWorld(t)
	w.stops(effect.KindScript, "oops", signIn+"\nerror('oops')")
	if w.profiles() == nil {
		t.Fatal("the sign-in left no profile")
	}
	w.stops(effect.KindScript, "oops", "workflow { clear_session = true } error('oops')")
	w.equal(fmt.Sprint(w.profiles()), "[]")
}

// TestRunner is the process that TestASecondRunWaitsAndAKilledOneLeavesNothing kills.
func TestRunner(t *testing.T) {
	dir := os.Getenv("RUNNER_DIR")
	if dir == "" {
		t.Skip("it is started by another test")
	}
	engine, err := workflows.Open(workflows.Options{Dir: dir, Stdout: os.Stdout})
	if err != nil {
		t.Fatal(err)
	}
	_, err = engine.Run(t.Context(), "main.lua", workflows.RunOptions{})
	t.Fatalf("the run was not killed: %v", err)
}

func TestASecondRunWaitsAndAKilledOneLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.write(w.path("main.lua"), "workflow { clear_session = true }"+signIn+"\nprint('in')\ntime.sleep('2m')")
	w.approve()
	runner := exec.Command(os.Args[0], "-test.run=^TestRunner$")
	runner.Env = append([]string{"RUNNER_DIR=" + w.dir, "WFA_HOME=" + w.home}, w.env...)
	out, err := runner.StdoutPipe()
	w.check(err)
	w.check(runner.Start())
	defer func() { _ = runner.Process.Kill() }()
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "in\n" {
		t.Fatalf("the first run printed %q", line)
	}
	w.stops(browser.KindBrowser, "is in use by run ", `browser.open("SITE/me", { timeout = "300ms" })`)
	w.check(w.guard().SweepProfiles())
	w.equal(fmt.Sprint(len(w.profiles())), "1")

	w.check(runner.Process.Kill())
	_ = runner.Wait()
	w.equal(w.must(whoAmI), nobody)
	w.nothingLeft()
}

func TestARunThatTimesOutInAHungPageLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.stops(effect.KindTimeout, "the run took longer than 3s", fmt.Sprintf(`workflow { timeout = "3s" } browser.open(%q)`, showing("<script>for (;;);</script>")))
	w.nothingLeft()
}

// display gives the world a screen that nobody sees.
func (w *world) display() {
	if runtime.GOOS == "darwin" {
		return
	}
	server := exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp")
	out, err := server.StdoutPipe()
	w.check(err)
	if server.Start() != nil {
		lack(w.T, "Xvfb")
	}
	w.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	number, err := bufio.NewReader(out).ReadString('\n')
	w.check(err)
	w.env = append(w.env, "DISPLAY=:"+strings.TrimSpace(number))
}

func TestAPersonsLoginBlocksOnceItIsOld(t *testing.T) {
	w := newWorld(t)
	w.display()
	w.write(w.path("main.lua"), `workflow { name = "me", max_session_age_days = 2 }`+whoAmI)
	plan := w.approve()
	w.approver = guard.ApproverFunc(func(context.Context, guard.Question) (guard.Answer, error) {
		w.until("the sign-in is through", func() bool { return w.saw("site /me") })
		return guard.Yes, nil
	})
	address := w.names.Replace("OTHER/redirect?to=SITE/login?token=1")
	login := func() *runner.SignIn {
		w.mu.Lock()
		w.seen = nil
		w.mu.Unlock()
		done, err := w.engine().Login(t.Context(), "me", address)
		w.check(err)
		return done
	}
	run := func() error {
		w.printed.Reset()
		_, err := w.engine().Run(t.Context(), "me", workflows.RunOptions{Headless: true})
		return err
	}

	first := login()
	w.equal(fmt.Sprint(first.Granted, first.Expires.Sub(first.SignedIn), first.Settled), "[OTHER_HOST] 48h0m0s <nil>")
	w.later = day
	w.check(run())
	w.equal(w.printed.String(), "cookies: dated=2 session=1\tnil\n")

	w.later = 2*day + time.Hour
	w.check(w.guard().SweepProfiles())
	if _, expires, ok := w.guard().Login(plan.Path); !ok || !expires.Equal(first.Expires) || w.profiles() != nil {
		t.Errorf("after the sweep, the login expires %v, %v and the profiles are %q", expires, ok, w.profiles())
	}
	for range 2 {
		if fault := effect.AsFault(run(), effect.KindScript); fault.Kind != effect.KindWaiting || !strings.Contains(fault.Hint, "wfa browser login me '"+address) {
			t.Fatalf("an old login gave %+v", fault)
		}
	}
	second := login()
	if _, requests, _ := w.guard().Ledger(); second.Settled == nil || second.Settled.Count != 2 || len(requests)+len(second.Granted) > 0 {
		t.Errorf("the second login gave %+v and left %v", second, requests)
	}
	w.check(run())
	w.audited("success signed in at OTHER/redirect, until", "success granted: reach OTHER_HOST", `"rule":"login"`)
	if w.saw("upstream") {
		t.Errorf("the browser called out: %q", w.seen)
	}
	w.nothingLeft()
}
