package guard_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
)

func (r *rig) fetch(address string, follow bool, edits ...func(*http.Request)) (string, error) {
	return guard.Do(r.ctx, get(address), func(ctx context.Context, h *guard.Handles) (string, error) {
		return send(ctx, h, address, follow, edits...)
	})
}

func redirectTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", address)
		w.WriteHeader(http.StatusFound)
	}
}

func TestARequestGoesOnlyToItsOwnSite(t *testing.T) {
	r, named, other := newRig(t, setup{}), newSite(t, nil), newSite(t, nil)
	got, err := r.fetch(named.URL, true)
	must(t, err)
	equal(t, "answer", got, "200 hello")
	equal(t, "site in the audit", r.last().Site, named.host)
	err = r.do(get(named.URL), func(ctx context.Context, h *guard.Handles) error { return errOf(send(ctx, h, other.URL, true)) })
	wantFault(t, err, effect.KindRefused, "does not name")
	equal(t, "requests to the other site", other.hits.Load(), 0)
}

func TestARedirectIsJudgedAndLosesItsCredentials(t *testing.T) {
	second := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, "key=%s accept=%s", req.Header.Get("X-Key"), req.Header.Get("Accept"))
	})
	first := newSite(t, redirectTo(second.URL))
	r := newRig(t, setup{grants: policy.Grants{{Kind: policy.GrantSite, Value: first.host}}})
	got, err := r.fetch(first.URL, true, func(req *http.Request) { req.Header = http.Header{"X-Key": {"k"}, "Accept": {"a"}} })
	must(t, err)
	equal(t, "answer", got, "200 key= accept=a")
	equal(t, "asked", strings.Join(r.asked, " "), "Vet Allow Vet Grant")
	equal(t, "site of the hop", r.records[1].Site, second.host)

	got, err = r.fetch(first.URL, false)
	must(t, err)
	equal(t, "answer when not following", got, "302 ")
}

func TestARefusedRedirectIsNotFollowed(t *testing.T) {
	second := newSite(t, nil)
	first := newSite(t, redirectTo(second.URL))
	r := newRig(t, setup{header: policy.Header{Restricted: true, Sites: []string{first.host}}})
	_, err := r.fetch(first.URL, true)
	wantFault(t, err, effect.KindRefused, "restricted mode")
	equal(t, "the first request may have had its effect", effect.AsFault(err, "").Unsure, true)
	equal(t, "requests to the second site", second.hits.Load(), 0)
}

func TestBadRedirects(t *testing.T) {
	for location, text := range map[string]string{"/": "more than 10 redirects", "file:///a": "cannot follow"} {
		wantFault(t, errOf(newRig(t, setup{}).fetch(newSite(t, redirectTo(location)).URL, true)), effect.KindHTTP, text)
	}
}

func TestAHostHeaderCannotNameASensitiveSite(t *testing.T) {
	r, s := newRig(t, setup{sensitive: []string{"bank.test"}}), newSite(t, nil)
	must(t, errOf(r.fetch(s.URL, true, func(req *http.Request) { req.Host = "shop.test" })))
	wantFault(t, errOf(r.fetch(s.URL, true, func(req *http.Request) { req.Host = "bank.test" })), effect.KindRefused, "bank.test")
	equal(t, "requests", s.hits.Load(), 1)
}

func TestRequestsUseTheProxyOfTheEnvironment(t *testing.T) {
	proxy := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodConnect {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, "proxied ", req.Host)
	})
	r := newRig(t, setup{environ: []string{"HTTP_PROXY=" + proxy.URL, "https_proxy=" + proxy.URL}})
	got, err := r.fetch("http://shop.test/", true)
	must(t, err)
	equal(t, "answer", got, "200 proxied shop.test")
	_, err = r.fetch("http://shop.test/", true, func(req *http.Request) { req.Host = "other.test" })
	wantFault(t, err, effect.KindArgument, "Host header")
	must(t, r.do(get("https://shop.test/"), func(ctx context.Context, h *guard.Handles) error {
		_, err := send(ctx, h, "https://shop.test/", true)
		equal(t, "error", fmt.Sprint(err), "the proxy answered 403 Forbidden")
		equal(t, "permanent", guard.IsPermanent(err), true)
		return nil
	}))
}

func TestIsPermanent(t *testing.T) {
	for err, want := range map[error]bool{
		&net.DNSError{IsNotFound: true}:                true,
		&net.DNSError{IsTimeout: true}:                 false,
		&tls.CertificateVerificationError{Err: io.EOF}: true,
		http.ErrSchemeMismatch:                         true,
		syscall.ECONNREFUSED:                           false,
	} {
		equal(t, err.Error(), guard.IsPermanent(err), want)
	}
}
