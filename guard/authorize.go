package guard

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
	"github.com/workflow-automator/wfa/stores"
)

// authorize decides whether a call may go on: first the hard rules, then restricted mode, then the authority.
func (c *Call) authorize(ctx context.Context) error {
	g := c.gate
	g.asking.Lock()
	defer g.asking.Unlock()
	if ctx.Err() != nil {
		return ended(ctx)
	}
	if err := c.hardRules(); err != nil {
		return err
	}
	if fault := g.judge.restrict(c.ruling); fault != nil {
		return g.stop(c.refuse(fault, ruleRestricted))
	}
	if err := g.authority.Vet(c); err != nil {
		return err
	}
	switch lacks := g.lacking(c.ruling); {
	case c.finding.Verdict == rules.Confirm:
		return g.authority.Confirm(ctx, c)
	case len(lacks) == 0:
		return g.authority.Allow(ctx, c)
	default:
		if err := g.authority.Grant(ctx, c, lacks); err != nil {
			return err
		}
		return c.hardRules() // a new grant for any public site brings its own rules
	}
}

// hardRules refuses what no approval can allow. Under the grant for any public
// site, a script may catch the refusal of a link and go on.
func (c *Call) hardRules() error {
	g := c.gate
	for _, n := range c.needs {
		if n.Kind == GrantSite {
			grant, _ := g.cover(n)
			c.public = grant.Value == anySite
		}
	}
	if f := c.finding; f.Verdict == rules.Deny {
		fault := c.refuse(ruleFault(f), f.Rule)
		if c.public && f == g.judge.scope.Site(sites.Host(c.site)) {
			return fault
		}
		return g.stop(fault)
	}
	if c.public && sites.PrivateName(sites.Host(c.site)) {
		return c.refusePrivate(sites.Host(c.site))
	}
	return c.spareDashboard()
}

func (c *Call) refusePrivate(address string) error {
	fault := effect.Faultf(effect.KindRefused, "%s is a private address, which \"*\" does not cover", address).
		Hintf("name it in the header: allowed_sites = { %q }", c.site)
	return c.refuse(fault, rulePrivate)
}

// refuse audits a stop, and says what was asked and where.
func (c *Call) refuse(fault *effect.Fault, rule string) error {
	fault.Place, fault.Details = c.place, append([]string{c.summary}, fault.Details...)
	fault = c.gate.maskFault(fault)
	record := c.record(stores.KindRefusal, StatusOf(fault), Detail{Rule: rule})
	record.Error = fault.Message
	if err := c.gate.recorder.Append(record); err != nil {
		return err
	}
	return fault
}

// hop judges, on behalf of a call, an effect that only performing it could tell, such as a redirect.
func (c *Call) hop(e effect.Effect, note string) (hop *Call, err error) {
	hop = c.derive(e)
	if hop.ruling, err = c.gate.judge.rule(e); err == nil {
		hop.summary = c.gate.Mask(hop.summary) + note
	}
	return hop, err
}

// checkSite stops the run if a hard rule denies a site that the effect does not name.
func (c *Call) checkSite(site string) error {
	if f := c.gate.judge.scope.Site(sites.Host(site)); f.Verdict == rules.Deny {
		return c.gate.stop(c.refuse(ruleFault(f), f.Rule))
	}
	return nil
}
