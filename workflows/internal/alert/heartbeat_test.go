package alert

import (
	"net/url"
	"testing"
)

func TestEachMonitorIsToldOfAFailureInItsOwnWay(t *testing.T) {
	for address, want := range map[string]string{
		"https://hc-ping.com/5bf66975":                      "https://hc-ping.com/5bf66975/fail",
		"https://hc-ping.com/key/backup/?create=1":          "https://hc-ping.com/key/backup/fail?create=1",
		"https://hc.example.com/ping/5bf66975":              "https://hc.example.com/ping/5bf66975/fail",
		"https://uptime.betterstack.com/api/v1/heartbeat/T": "https://uptime.betterstack.com/api/v1/heartbeat/T/fail",
		"http://kuma:3001/api/push/T?status=up&msg=OK":      "http://kuma:3001/api/push/T?msg=a+workflow+cannot+run&status=down",
		"https://cronitor.link/p/key/wfa?state=complete":    "https://cronitor.link/p/key/wfa?state=fail",
		"https://cronitor.link/d3x0c1/complete":             "",
		"https://nosnch.in/c2354d53d2":                      "",
		"https://example.com/alive.php?id=1":                "",
	} {
		parsed, _ := url.Parse(address)
		got := ""
		if signalFailure(parsed) {
			got = parsed.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
