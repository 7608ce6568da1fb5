package guard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
	"github.com/workflow-automator/wfa/stores"
)

// maxBrowserRecords bounds what the pages of one run add to the audit by themselves.
const maxBrowserRecords = 10_000

// makersDomains are those that the browser calls by itself, whatever its flags say.
func makersDomains() []string {
	return []string{"google.com", "googleapis.com", "gstatic.com", "gvt1.com", "gvt2.com", "googleusercontent.com"}
}

func ofMaker(host string) bool {
	return slices.ContainsFunc(makersDomains(), func(domain string) bool { return sites.Covers(domain, host, true) })
}

// admit decides, for the proxy, whether a connection may be made.
func (s *browserSession) admit(ctx context.Context, to *url.URL) (context.Context, error) {
	site := sites.Of(to)
	host := sites.Host(site)
	s.mu.Lock()
	granted, shown := s.shown[site]
	wanted, c := s.wanted[host], s.last
	delete(s.failures, site)
	s.mu.Unlock()
	if ofMaker(host) && !wanted && !shown {
		return nil, errors.ErrUnsupported
	}
	if !shown {
		var rule string
		var refusal *effect.Fault
		if granted, rule, refusal = s.mayFetch(site); refusal != nil {
			return nil, s.drop(site, rule, refusal)
		}
	}
	if !granted {
		if further, _ := s.gate.transport().Proxy(&http.Request{URL: to}); further == nil {
			ctx = context.WithValue(ctx, publicOnly{}, true)
		} else if _, private := sites.PrivateAddress(ctx, host); private {
			return nil, s.drop(site, rulePrivate, notPublic(site))
		}
	}
	if !shown {
		s.record(c, stores.KindOutcome, "page request to "+site, site, Detail{Note: "allowed"}, nil)
	}
	return ctx, nil
}

// mayFetch judges a site that a page asks for by itself. One that is not granted must turn out to be public.
func (s *browserSession) mayFetch(site string) (granted bool, rule string, refusal *effect.Fault) {
	g, n := s.gate, need{Grant: Grant{Kind: GrantSite, Value: site}}
	if f := g.judge.scope.Site(sites.Host(site)); f.Verdict == rules.Deny {
		return false, f.Rule, ruleFault(f)
	}
	if fault := g.dashboardAt(g.script, site); fault != nil {
		return false, ruleDashboard, fault
	}
	if _, listed := g.judge.allowed.cover(n); g.judge.policy.Restricted && !listed {
		return false, ruleRestricted, g.judge.notListed(n)
	}
	if _, granted = g.cover(n); !granted && sites.PrivateName(sites.Host(site)) {
		return false, rulePrivate, notPublic(site)
	}
	return granted, "", nil
}

func notPublic(site string) *effect.Fault {
	return effect.Faultf(effect.KindRefused, "%s is a private address, and has no grant", site).
		Hintf("name it in the header: allowed_sites = { %q }", site)
}

// mayEmbed judges a file that a page asks for by itself.
func (s *browserSession) mayEmbed(path string) error {
	g := s.gate
	r, err := g.judge.rule(effect.Effect{Files: []effect.File{{Path: effect.Plain(path)}}})
	if err != nil {
		return err
	}
	if r.finding.Verdict != rules.OK {
		return s.drop(path, r.finding.Rule, ruleFault(r.finding))
	}
	if refusal := g.judge.restrict(r); refusal != nil {
		return s.drop(path, ruleRestricted, refusal)
	}
	if lacks := g.lacking(r); len(lacks) > 0 {
		return s.drop(path, "no-grant", effect.Faultf(effect.KindRefused, "there is no grant to %s", lacks[0].Grant))
	}
	return nil
}

// failed hears from the proxy of a site that it could not reach.
func (s *browserSession) failed(to *url.URL, err error) {
	site := sites.Of(to)
	if _, private := errors.AsType[privateError](err); private {
		_ = s.drop(site, rulePrivate, notPublic(site))
		return
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[site] = effect.Faultf(effect.KindNetwork, "cannot reach %s: %v", site, err)
}

// drop records that a page did not get a site or file. The run goes on.
func (s *browserSession) drop(what, rule string, refusal *effect.Fault) error {
	s.mu.Lock()
	s.failures[what] = refusal
	c := s.last
	s.mu.Unlock()
	site := what
	if strings.HasPrefix(what, "/") {
		site = ""
	}
	s.record(c, stores.KindRefusal, "page request to "+what, site, Detail{Rule: rule, Note: "dropped"}, refusal)
	return refusal
}

// record audits, once in a run, something that a page did during or after a call.
func (s *browserSession) record(c *Call, kind stores.Kind, summary, site string, detail Detail, refusal *effect.Fault) {
	id := string(kind) + " " + summary
	s.mu.Lock()
	known, n := s.recorded[id], len(s.recorded)+1
	if n <= maxBrowserRecords {
		s.recorded[id] = true
	}
	s.mu.Unlock()
	if known {
		return
	}
	if n > maxBrowserRecords {
		s.gate.warn("pages have asked for more than "+strconv.Itoa(maxBrowserRecords)+" sites; the rest are judged, but not recorded", "")
		return
	}
	by := c.derive(effect.Effect{Call: c.Call})
	by.ruling, by.key = &ruling{summary: summary, site: site}, c.key+">"+strconv.Itoa(n)
	detail.Within = c.key // a call outside any step is a step itself
	r := by.record(kind, StatusOf(refusal), detail)
	if refusal != nil {
		r.Error = refusal.Message
	}
	_ = s.gate.recorder.Append(r) // a failure stops the run
}
