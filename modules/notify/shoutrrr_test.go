package notify_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/modules/notify"
)

// TestEveryShoutrrrService holds each service of the library to one of three
// fates: it goes through the gate, wfa has its own, or it is refused by name.
func TestEveryShoutrrrService(t *testing.T) {
	t.Parallel()
	// A service that used its own client would reach HOST, since only wfa knows of base_url.
	routed := map[string]struct {
		url  string
		want []string
	}{
		"ntfy":       {"ntfy://me:pw@HOST/topic?tags=a", []string{"/topic", "Title:[Büro]", "Priority:[High]", "Tags:[a]", "Basic bWU6cHc=", "@all done"}},
		"gotify":     {"gotify://HOST/Aaaaaaaaaaaaaaa", []string{"/message?token=Aaaaaaaaaaaaaaa", `"title": "Büro"`, `"priority": 8`, `"@all done"`}},
		"pushover":   {"pushover://shoutrrr:app@user", []string{"/1/messages.json", "message=%40all+done", "priority=1", "token=app"}},
		"pagerduty":  {"pagerduty://HOST/0123456789abcdef0123456789abcdef", []string{"/v2/enqueue", `"Büro\n@all done"`, `"severity":"error"`}},
		"mattermost": {"mattermost://HOST/key", []string{"/hooks/key", "```\\nBüro\\n@all done\\n```"}},
		"rocketchat": {"rocketchat://HOST/a/b", []string{"/hooks/a/b", "```\\nBüro\\n@all done\\n```"}},
	}
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/nicholas-fedor/shoutrrr").Output()
	found, _ := filepath.Glob(strings.TrimSpace(string(dir)) + "/pkg/services/*/*")
	if err != nil || len(found) < 20 {
		t.Fatalf("found %d services: %v", len(found), err)
	}
	for _, path := range found {
		name := filepath.Base(path)
		if strings.Contains(name, ".") || name == "logger" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			service, ok := routed[name]
			if !ok {
				want := map[string]string{"telegram": "needs", "slack": "needs", "discord": "needs", "teams": "needs", "smtp": "unknown type"}[name]
				if want == "" {
					want = "type " + name + " is refused"
				}
				contains(t, fmt.Sprint(notify.Settings{Channels: map[string]notify.Channel{"c": {Type: name}}}.Check()), want)
				return
			}
			m, astray := newMock(t, accept), newMock(t, accept)
			address := strings.Replace(service.url, "HOST", strings.TrimPrefix(astray.url, "http://"), 1)
			b := newBench(t, `channels.c = { type = "%s", url_secret = "url", base_url = "%s" }`, name, m.url)
			b.env = []string{"WFA_SECRET_URL=" + address}
			b.must(`notify.send("@all done", { title = "Büro", urgency = "high" })`)
			r := m.took(t, 1, 1)[0]
			contains(t, fmt.Sprint(r.RequestURI, r.Header, r.body), service.want...)
			astray.took(t, 0, 0)
			contains(t, encode(b.audit), strings.TrimPrefix(m.url, "http://"))
		})
	}
}

func TestAServiceReachesTheHostInItsSecret(t *testing.T) {
	t.Parallel()
	m := newMock(t, accept)
	b := newBench(t, `channels.c = { type = "ntfy", url_secret = "url" }`)
	b.env = []string{"WFA_SECRET_URL=ntfy://me:password@" + strings.TrimPrefix(m.url, "http://") + "/topic?scheme=http\n"}
	b.must(`notify.send("a")`)
	equal(t, m.took(t, 1, 1)[0].URL.Path, "/topic")
}
