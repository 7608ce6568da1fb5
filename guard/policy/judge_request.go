package policy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

func (j *Judge) ruleRequest(r *Ruling, e effect.Effect, secrets []string) error {
	u, err := j.Origin(e.Request.URL)
	if err != nil {
		return err
	}
	n := Need{Grant: Grant{Kind: GrantSite}, Unknown: u == nil}
	n.Reads = e.Request.Method == http.MethodGet || e.Request.Method == http.MethodHead
	if u != nil {
		n.Value = sites.Of(u)
		r.Site = n.Value
		r.find(j.Scope.Site(sites.Host(r.Site)))
		for _, file := range e.Files {
			if file.Access == effect.Read {
				r.find(j.Scope.Upload(sites.Host(r.Site)))
			}
		}
	}
	r.Needs = append(r.Needs, n)
	r.pair(secrets, n.Value, n.Unknown, true)
	return nil
}

// Origin parses as much of an address as tells its site. It returns nil where only a run can tell.
func (j *Judge) Origin(address effect.Text) (*url.URL, error) {
	const standIn = "0wfa0hidden0"
	fixed, whole := "", true
	for _, part := range address.Parts() {
		text := effect.FromParts(part)
		if whole = text.Known(); !whole {
			break
		}
		if part.Kind == effect.Hidden && j.Secrets == nil {
			fixed += standIn
			continue
		}
		s, err := text.Reveal(j.Secrets)
		if err != nil {
			return nil, err
		}
		fixed += s
	}
	scheme, rest, found := strings.Cut(fixed, "://")
	end := strings.IndexAny(rest, "/?#")
	if end < 0 && !whole {
		return nil, nil
	}
	if end >= 0 {
		rest = rest[:end]
	}
	if strings.Contains(scheme+rest[strings.LastIndex(rest, "@")+1:], standIn) {
		return nil, nil
	}
	u, err := url.Parse(scheme + "://" + rest)
	if !found || err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, effect.Faultf(effect.KindArgument, "%q is not a web address", address.String()).
			Hintf("an address starts with https:// or http://, and a host")
	}
	return u, nil
}
