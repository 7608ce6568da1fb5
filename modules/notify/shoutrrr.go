package notify

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/mattermost"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/rocketchat"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/incident/pagerduty"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/gotify"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/pushover"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"
)

// relayed is one of the shoutrrr services whose HTTP client can be replaced.
// It gets a client that only records, and what it worded goes through the gate.
type relayed struct {
	// form shows the service's URL.
	form string
	// address and otherHosts are as in [service].
	address    string
	otherHosts []string

	limit  limit
	titles bool
	// markdown is set if the service always reads Markdown.
	markdown bool
	// priority is the key that takes one of levels, which go from Low to Critical.
	priority string
	levels   [4]string
	// open returns the service, and a function that gives it a client once it is initialised.
	open func() (types.Service, func(*client))
}

type client = http.Client //nolint:forbidigo // its transport is a recorder, which connects nowhere

func ntfyService(c Channel) service {
	return relayed{
		form: "ntfy://[USER:PASSWORD@]HOST/TOPIC", limit: limit{4000, 4, inBytes}, titles: true,
		priority: "priority", levels: [4]string{"2", "3", "4", "5"},
		open: func() (types.Service, func(*client)) {
			s := &ntfy.Service{}
			return s, s.SetHTTPClient
		},
	}.service(c)
}

func gotifyService(c Channel) service {
	return relayed{
		form: "gotify://HOST/TOKEN", limit: limit{32_000, 1, inBytes}, titles: true,
		priority: "priority", levels: [4]string{"2", "5", "8", "10"},
		open: func() (types.Service, func(*client)) {
			s := &gotify.Service{}
			return s, func(c *client) { *s.GetHTTPClient() = *c }
		},
	}.service(c)
}

func pushoverService(c Channel) service {
	return relayed{
		form: "pushover://shoutrrr:TOKEN@USER_KEY", address: "https://api.pushover.net", limit: limit{1024, 4, inUTF16}, titles: true,
		priority: "priority", levels: [4]string{"-1", "0", "1", "1"},
		open: func() (types.Service, func(*client)) {
			s := &pushover.Service{}
			return s, func(c *client) { s.Client = c }
		},
	}.service(c)
}

func pagerdutyService(c Channel) service {
	return relayed{
		form: "pagerduty:///INTEGRATION_KEY", limit: limit{1024, 1, inBytes}, // each part would open an incident
		priority: "severity", levels: [4]string{"info", "warning", "error", "critical"},
		otherHosts: []string{"https://events.pagerduty.com"}, // for a url that names no host
		open: func() (types.Service, func(*client)) {
			s := &pagerduty.Service{}
			return s, s.SetHTTPClient
		},
	}.service(c)
}

func mattermostService(c Channel) service {
	return relayed{
		form: "mattermost://HOST/TOKEN[/CHANNEL]", limit: limit{4000 - fenceRoom, maxParts, inFence}, markdown: true,
		open: func() (types.Service, func(*client)) {
			s := &mattermost.Service{}
			return s, func(c *client) { *s.GetHTTPClient() = *c }
		},
	}.service(c)
}

func rocketchatService(c Channel) service {
	return relayed{
		form: "rocketchat://HOST/TOKEN_A/TOKEN_B[/CHANNEL]", limit: limit{4000 - fenceRoom, maxParts, inFence}, markdown: true,
		open: func() (types.Service, func(*client)) {
			s := &rocketchat.Service{}
			return s, func(c *client) { s.Client = c }
		},
	}.service(c)
}

func (r relayed) service(c Channel) service {
	svc := service{
		needs: "url|url_secret", takes: "base_url", hint: "the address has the form " + r.form, scheme: c.Type,
		address: r.address, otherHosts: r.otherHosts, limit: r.limit, pace: 500 * time.Millisecond, titles: r.titles, send: r.send,
	}
	if c.URL != "" {
		svc.check = func() error {
			_, err := r.word(c, Message{Text: "check", Urgency: Normal})
			return err
		}
	}
	return svc
}

func (r relayed) send(ctx context.Context, l *line, m Message) error {
	request, err := r.word(l.Channel, m)
	if err != nil {
		return err
	}
	if l.Type == "ntfy" && m.Markup == Markdown {
		request.header.Set("Markdown", "yes")
	}
	return l.deliver(ctx, l.rebase(request.address), request.content)
}

// word has shoutrrr make the request. Its errors quote tokens, so none is passed on.
func (r relayed) word(c Channel, m Message) (*recorder, error) {
	invalid := usage("the url is not a valid %s address", c.Type).Hintf("it has the form %s", r.form)
	u, err := url.Parse(c.URL)
	if err == nil && c.Type == "ntfy" && strings.HasPrefix(u.Scheme, "http") { // as ntfy itself shows a topic
		u.RawQuery, u.Scheme = withQuery(u, "scheme", u.Scheme), c.Type
	}
	if err != nil || u.Scheme != c.Type {
		return nil, invalid
	}
	params := types.Params{}
	if r.titles && !u.Query().Has("title") || m.Title != "" {
		params["title"] = cmp.Or(m.Title, m.Workflow)
	}
	if r.priority != "" && (m.Urgency != Normal || !u.Query().Has(r.priority)) {
		params[r.priority] = r.levels[slices.Index(urgencies(), m.Urgency)]
	}
	if r.markdown {
		m.Text = m.verbatim()
	}
	sender, setClient := r.open()
	if sender.Initialize(u, nil) != nil {
		return nil, invalid
	}
	request := &recorder{}
	setClient(&client{Transport: request}) //nolint:forbidigo // a recorder connects nowhere
	if sender.Send(m.Text, &params) != nil || request.address == "" {
		return nil, invalid
	}
	return request, nil
}

// recorder keeps a request in place of sending it.
type recorder struct {
	address string
	content
}

func (r *recorder) RoundTrip(req *http.Request) (res *http.Response, err error) {
	defer req.Body.Close()
	r.address, r.header = req.URL.String(), req.Header.Clone()
	if r.data, err = io.ReadAll(req.Body); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}
