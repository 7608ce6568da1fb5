package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/stores/documents"
)

// wantRevoked wants a run to have been refused for its approval.
func (l *lab) wantRevoked(id string) {
	l.Helper()
	if o := l.await(id); o.Status != stores.StatusRefused || !strings.Contains(o.Reason, "was revoked") {
		l.Fatalf("after the revocation: %+v", o.summary)
	}
}

// wantUndeployed waits for a workflow's timetable to end.
func (l *lab) wantUndeployed(name string) {
	l.Helper()
	l.until(name+" is off the cluster", func() bool { return strings.Contains(l.command(0, "", "status", name), "Deployed  no") })
}

// away returns the lab for a terminal whose settings lead to no cluster.
func (l *lab) away() *lab {
	away := *l
	away.settings = []string{"TEMPORAL_ADDRESS=" + l.site.Listener.Addr().String()}
	return &away
}

func revoking(l *lab) {
	const source = `workflow { schedule = "every 1 second", inputs = { ask = { type = "boolean", default = false } } }
		if inputs.ask then confirm("Go on?") end
		http.post("SITE/gone")`
	l.approve("gone", source)
	old := l.job("gone", time.Minute)
	waiting := l.outcome(3, "Go on?", "submit", "gone", "-i", "ask=true")
	queued := strings.TrimSpace(l.command(0, "", "submit", "gone", "--queue", "late", "--detach"))
	l.command(0, "is deployed", "deploy", "gone")
	l.until("the schedule runs", func() bool { return l.site.count("/gone") > 0 })
	// A renewal, under another name too, does not lose track of what was sent.
	l.approve("gone", strings.Replace(source, "{ schedule", `{ name = "renamed", schedule`, 1))

	l.away().command(0, "no longer approved", "wfa", "revoke", "renamed")
	l.wantUndeployed("gone")
	l.until("the run that was under way has ended", func() bool {
		runs, err := l.cluster.list(l.Context(), "gone", false, 1000)
		going := 0
		for _, run := range runs {
			if run.Status == stores.StatusRunning && run.ID != queued {
				going++
			}
		}
		return err == nil && going == 0
	})
	made := l.site.count("/gone")
	l.serve("late", "--queue", "late")
	l.wantRevoked(queued)
	l.wantRevoked(l.start(old))
	l.command(4, "was revoked", "resume", waiting.ID, "--yes")
	if now := l.site.count("/gone"); now != made {
		l.Errorf("%d requests came after the revocation", now-made)
	}
	l.approve("gone", source)
	l.command(0, "success", "submit", "gone")
	l.wantRevoked(l.start(old))
}

func withdrawing(l *lab) {
	for name, command := range map[string][]string{
		"watched": {"wfa", "supervise", "watched", "on"}, "purged": {"wfa", "data", "purge-workflow", "purged", "--yes"},
	} {
		l.approve(name, `workflow { schedule = "daily at noon" } -- `+name)
		old := l.job(name, time.Minute)
		l.command(0, "is deployed", "deploy", name)
		l.away().command(0, "", command...)
		l.wantRevoked(l.start(old))
		l.wantUndeployed(name)
	}
	l.command(0, "", "wfa", "supervise", "watched", "off")
	l.command(3, "renew it with: wfa approve", "deploy", "watched")

	// A twin under another name is another workflow, and a file that has moved is the same.
	l.approve("first", `return "first"`)
	old := l.job("first", time.Minute)
	l.command(0, "success", "submit", "first")
	l.approve("twin", `return "first"`)
	l.command(0, "no longer approved", "wfa", "revoke", "twin")
	l.command(0, "success", "submit", "first")
	l.must(os.Remove(filepath.Join(l.dir, "flows/first.lua")))
	l.approve("moved", `return "first"`)
	l.command(0, "no longer approved", "wfa", "revoke", "moved")
	l.wantRevoked(l.start(old))
}

// unnote leaves of a workflow what an earlier release kept: that it was signed, and not where it went.
func (l *lab) unnote(name string) {
	path, err := l.approver.Locate("flows/" + name + ".lua")
	l.must(err)
	_, data := l.approver.Folders()
	store, err := stores.Open(data)
	l.must(err)
	defer store.Close()
	l.must(store.Documents.Update(func(tx *documents.Tx) error { return tx.Delete(documents.Approvals, path+"\x00copies") }))
}

func revokingUnnoted(l *lab) {
	bin := l.TempDir()
	l.settings = []string{"PATH=" + bin}
	const source = `workflow { schedule = "daily at noon" }`
	l.approve("elder", source)
	old := l.job("elder", time.Minute)
	l.command(0, "is deployed", "deploy", "elder")
	l.unnote("elder")
	l.approve("elder", `workflow { name = "younger" }`)
	l.command(1, "wfa-worker is needed", "wfa", "revoke", "younger")
	self, err := os.Executable()
	l.must(err)
	l.must(os.Symlink(self, filepath.Join(bin, "wfa-worker")))
	l.command(0, "no longer approved", "wfa", "revoke", "younger")
	l.wantRevoked(l.start(old))
	l.wantUndeployed("elder")

	// This one went to some other cluster, so reaching this one proves nothing, unless the person says so.
	l.approve("stray", source)
	l.job("stray", time.Minute)
	l.unnote("stray")
	l.command(1, "has no trace of it", "wfa", "revoke", "stray")
	l.command(0, "no worker will run", "revoke", "stray")
	l.command(0, "no longer approved", "wfa", "revoke", "stray")

	// The next deployment finds out where it is.
	l.approve("found", source)
	l.command(0, "is deployed", "deploy", "found")
	l.unnote("found")
	l.command(0, "is deployed", "deploy", "found")
	l.away().command(0, "no longer approved", "wfa", "revoke", "found")
	l.wantUndeployed("found")
}

func TestRevokingFailsUntilTheClusterHasHeard(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	old := map[string]job{}
	for _, name := range []string{"retried", "renewed", "purged", "forgotten"} {
		l.approve(name, `workflow { schedule = "daily at noon" } http.post("SITE/`+name+`")`)
		old[name] = l.job(name, time.Minute)
		l.command(0, "is deployed", "deploy", name)
	}
	l.approve("local", `return 1`)
	kill(l.temporal)

	l.command(0, "no longer approved", "wfa", "revoke", "local")
	for _, name := range []string{"retried", "retried", "renewed"} {
		l.command(1, name+" may still run on the cluster at 127.0.0.1:"+l.port+"/default", "wfa", "revoke", name)
	}
	l.command(3, "was revoked", "wfa", "run", "retried")
	l.command(1, "nothing was purged", "wfa", "data", "purge-workflow", "purged", "--yes")
	l.command(0, "giving up", "wfa", "revoke", "forgotten", "--forget-clusters")
	l.command(0, "no longer approved", "wfa", "revoke", "forgotten")
	l.command(1, "nothing was purged", "wfa", "data", "purge", "all", "--yes")

	l.startTemporal() // and no worker yet
	l.command(0, "no longer approved", "wfa", "revoke", "retried")
	l.approve("renewed", `workflow { schedule = "daily at noon" } return 2`)
	l.command(0, "is deployed", "deploy", "renewed")
	l.serve("one")
	l.wantRevoked(l.start(old["retried"]))
	l.wantRevoked(l.start(old["renewed"]))
	l.command(0, "Schedule", "status", "renewed")
	l.command(0, "Outputs   2", "submit", "renewed")

	l.command(0, "purged approvals", "wfa", "data", "purge", "approvals", "--yes")
	l.wantRevoked(l.start(old["purged"]))
	l.wantUndeployed("renewed")
}
