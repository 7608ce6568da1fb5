package alert

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
)

// HeartbeatKind is the kind under which the monitor is granted.
const HeartbeatKind = "heartbeat"

// Heartbeat is an address, or the name of a secret that holds one, whose monitor notices when it is no longer fetched.
type Heartbeat struct {
	URL, Secret string
	// Failing is set if some schedule or trigger cannot run.
	Failing bool
}

// Effect implements [effect.Describer].
func (b Heartbeat) Effect() (effect.Effect, error) {
	use := effect.Use{Kind: HeartbeatKind, Name: effect.Plain("monitor"), Hosts: []string{b.URL}}
	if b.Secret != "" {
		use.Hosts, use.HostSecrets = nil, []string{b.Secret}
	}
	return effect.Effect{Call: "heartbeat", Uses: []effect.Use{use}, Timeout: 10 * time.Second}, nil
}

// Beat fetches the heartbeat's address if all is well. If not, it tells the monitor so, or else stays silent.
func (sd *Sender) Beat(ctx context.Context, b Heartbeat) error {
	return sd.Guard.System(ctx, "", "", policy.Grants{{Kind: HeartbeatKind, Value: "monitor"}}, func(ctx context.Context) error {
		_, err := guard.Do(ctx, b, b.fetch)
		return err
	})
}

func (b Heartbeat) fetch(ctx context.Context, h *guard.Handles) (int, error) {
	service, err := h.Service(HeartbeatKind, "monitor")
	if err == nil && b.Secret != "" {
		b.URL, err = service.Secret(b.Secret)
	}
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, b.URL, nil)
	if err != nil {
		return 0, effect.Faultf(effect.KindUsage, "alerts.heartbeat_url is not a web address")
	}
	if b.Failing && !signalFailure(req.URL) {
		return 0, nil
	}
	res, err := (&http.Client{Transport: service}).Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, effect.Faultf(effect.KindNetwork, "heartbeat: %v", failed.Err)
	}
	defer res.Body.Close()
	if res.StatusCode >= http.StatusBadRequest {
		return 0, effect.Faultf(effect.KindHTTP, "heartbeat: the monitor answered %d", res.StatusCode)
	}
	return res.StatusCode, nil
}

// signalFailure changes a monitor's address into the one that reports a failure, and reports whether it knows one.
// An unknown monitor might count any request as a success, whereas all take silence as a failure.
func signalFailure(address *url.URL) bool {
	host, path, query := strings.ToLower(address.Hostname()), address.Path, address.Query()
	switch {
	case host == "cronitor.link" || strings.HasSuffix(host, ".cronitor.link"):
		if !strings.HasPrefix(path, "/p/") || strings.Count(strings.TrimSuffix(path, "/"), "/") != 3 { // older forms have the state in the path
			return false
		}
		query.Set("state", "fail")
		address.RawQuery = query.Encode()
	case strings.Contains(path, "/api/push/"): // Uptime Kuma
		query.Set("status", "down")
		query.Set("msg", "a workflow cannot run")
		address.RawQuery = query.Encode()
	case host == "hc-ping.com", strings.Contains(path, "/ping/"), // Healthchecks, hosted or your own
		strings.HasPrefix(path, "/api/v1/heartbeat/"): // Better Stack
		*address = *address.JoinPath("fail")
	default:
		return false
	}
	return true
}
