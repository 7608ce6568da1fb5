package notify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/notify"
)

func TestCheck(t *testing.T) {
	const mail = `type = "email", host = "mail.example.com", from = "a@example.com", `
	for keys, want := range map[string]string{
		``:                               "needs a type",
		`type = "telegarm"`:              `did you mean "telegram"?`,
		`type = "telegram", chat = "1"`:  "needs token_secret",
		`type = "slack"`:                 "url_secret for an incoming webhook",
		`type = "openclaw", to = "a"`:    "[gateway]",
		`type = "webhook", url = "hush"`: "not an address",
		`type = "gotify", url = "gotify://h/hush"`:                 "gotify://HOST/TOKEN",
		`type = "webhook", url = "http://h", chat = "1"`:           "chat does not apply",
		`type = "webhook", url = "http://h", url_secret = "s"`:     "only one of url and url_secret",
		`type = "webhook", url = "http://h", base_url = "h"`:       "base_url",
		`type = "telegram", token_secret = "t", chat = ["1", "2"]`: "recipient",
		`type = "telegram", token_secret = "t", chat = 1.5`:        "recipient",
		mail + `to = []`: "recipient",
		mail + `to = "a@example.com, b@example.com"`:                                   "as a list",
		mail + `to = "a@example.com\r\nBcc: b@example.com"`:                            "not an email address",
		mail + `to = "a@example.com", user = "u"`:                                      "go together",
		mail + `to = "a@example.com", port = 70000`:                                    "65535",
		mail + `to = "a@example.com", tls = "ssl"`:                                     "implicit",
		mail + `to = "a@example.com", tls = "none", user = "u", password_secret = "p"`: "in the clear",
	} {
		err := parse(t, "channels.team = { "+keys+" }").Check()
		if err == nil {
			t.Errorf("{ %s } passed", keys)
			continue
		}
		fault := effect.AsFault(err, "")
		contains(t, fault.Message+"\n"+fault.Hint, "channel team: ", want)
		equal(t, []any{fault.Kind, strings.Contains(encode(fault), "hush")}, []any{effect.KindUsage, false})
	}
	const hooks = "\nchannels.team = { type = 'webhook', url_secret = 'u' }\nchannels.default = { type = 'webhook', url_secret = 'd' }"
	contains(t, encode(parse(t, "notify.default = 'taem'"+hooks).Check()), "unknown channel", `did you mean \"team\"`)
	contains(t, encode(parse(t, "notify.default = 'team'"+hooks).Check()), "rename")
}

func TestTheHostsAndSecretsOfEachService(t *testing.T) {
	const slackFiles = " https://files.slack.com https://files.slack-gov.com"
	for channel, want := range map[string]string{ // hosts, secrets, and the secrets that hold a host
		`"openclaw", to = "a"`:                                                  "[http://h] [gateway] []",
		`"openclaw", to = "a", base_url = "http://own"`:                         "[http://own] [] []",
		`"webhook", url_secret = "u", token_secret = "t"`:                       "[] [t u] [u]",
		`"discord", url_secret = "u", base_url = "http://proxy"`:                "[http://proxy] [u] []",
		`"teams", url = "https://t.example/in"`:                                 "[https://t.example/in] [] []",
		`"telegram", token_secret = "t", chat = 1`:                              "[https://api.telegram.org] [t] []",
		`"whatsapp", token_secret = "t", phone_number_id = "1", to = 2`:         "[https://graph.facebook.com] [t] []",
		`"slack", url_secret = "u"`:                                             "[] [u] [u]",
		`"slack", token_secret = "t", channel = "C"`:                            "[https://slack.com" + slackFiles + "] [t] []",
		`"slack", token_secret = "t", channel = "C", base_url = "http://proxy"`: "[http://proxy" + slackFiles + "] [t] []",
		`"email", host = "mx.example", user = "me", password_secret = "p"`:      "[mx.example:587] [p] []",
		`"email", host = "::1"`:                                                 "[[::1]:25] [] []",
		`"ntfy", url = "ntfy://ntfy.sh/topic"`:                                  "[ntfy://ntfy.sh/topic] [] []",
		`"gotify", url_secret = "u"`:                                            "[] [u] [u]",
		`"pushover", url_secret = "u"`:                                          "[https://api.pushover.net] [u] []",
		`"pagerduty", url_secret = "u"`:                                         "[https://events.pagerduty.com] [u] [u]",
	} {
		s := parse(t, "gateway = { url = 'http://h', token_secret = 'gateway' }\nchannels.only = { type = "+channel+" }")
		r, err := s.Lookup(notify.DefaultName)
		if got := fmt.Sprint(r.Hosts, r.Secrets, r.HostSecrets); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", channel, got, err, want)
		}
		if r, err := s.Lookup("none"); err == nil || len(r.Secrets) > 0 {
			t.Errorf("an unknown channel gave %v", r)
		}
	}
}
