package guard

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
	"github.com/workflow-automator/wfa/guard/internal/sites"
)

// newPlan judges a workflow's outline and seals its files.
func newPlan(m Machine, w Workflow) (*Plan, error) {
	j, err := newJudge(m, filepath.Dir(w.Path), w.Policy)
	if err != nil {
		return nil, err
	}
	j.paths = w.Paths
	p := &Plan{
		Workflow: w.Name, Description: w.Description, File: w.File, Path: w.Path,
		Restricted: w.Policy.Restricted, PassEnv: w.Policy.PassEnv, Steps: []*Item{}, judge: j,
		Inputs: append([]Input{}, w.Inputs...), Problems: w.Problems,
	}
	b := planner{plan: p, listed: j.allowed, grants: j.newSet(j.header), sites: map[int]bool{}, tabs: map[int]string{}}
	for i, node := range w.Outline {
		p.Steps = append(p.Steps, b.item(node, setting{top: i}))
	}
	p.Grants = append(Grants{}, b.grants.all...)
	for _, grant := range j.header {
		if action, _ := j.kinds.action(effect.Use{Kind: grant.Kind, Action: grant.Action}); action.Harm == effect.Destroys {
			b.alarming = cmp.Or(b.alarming, "it may "+grant.String())
		}
	}
	_, anyPublicSite := b.listed.anySite()
	p.Risk.settle(b.alarming, anyPublicSite)
	if p.Restricted {
		support := Confinement()
		p.Confinement = &support
	}
	p.Seal, p.Files, p.reach, err = sealFiles(j, w.Sources, b.scripts)
	return p, err
}

type planner struct {
	plan           *Plan
	listed, grants *grantSet
	sites          map[int]bool
	scripts        []string
	alarming       string
	// rewritten has the files that the effects so far write, and the checkouts that they update.
	rewritten []string
	// opened has each site that the browser has been sent to so far, or "" for one that only a run can tell.
	opened []string
	// tabs has the site that each tab was last sent to, where that is certain, by the serial of the call that opened it.
	tabs map[int]string
}

func (b *planner) item(node effect.Node, around setting) *Item {
	around.caught = around.caught || node.Caught
	item := &Item{Kind: node.Kind, Label: node.Label, Place: node.Place, setting: around}
	if around.inStep {
		item.Number = len(b.plan.stages)
	} else if node.Kind == effect.NodeStep || node.Kind == effect.NodeEffect {
		b.plan.stages, b.plan.stepped = append(b.plan.stages, item), b.plan.stepped || node.Kind == effect.NodeStep
		item.Number = len(b.plan.stages)
	}
	otherwise := around
	switch node.Kind {
	case effect.NodeEffect:
		b.effect(item, node)
	case effect.NodeStep:
		around.inStep = true
	case effect.NodeBranch:
		around.condition, otherwise.condition = "if "+node.Label, "unless "+node.Label
	case effect.NodeLoop, effect.NodeParallel:
		around.repeats = true
	}
	for _, child := range node.Children {
		item.Children = append(item.Children, b.item(child, around))
	}
	for _, child := range node.Else {
		item.Else = append(item.Else, b.item(child, otherwise))
	}
	return item
}

func (b *planner) effect(item *Item, node effect.Node) {
	j := b.plan.judge
	e := new(j.complete(expandPlanned(j, item, *node.Effect)))
	b.plan.effects, b.plan.browses = append(b.plan.effects, item), b.plan.browses || e.Browser
	if !b.sites[node.Site] {
		b.sites[node.Site] = true
		b.plan.Risk.count(e)
	}
	item.Call, item.summary, item.secrets = e.Call, summarise(*e), e.Secrets()
	var destroys string
	if item.Label, destroys = j.phrased(*e, item.summary); destroys != "" {
		b.alarming = cmp.Or(b.alarming, fmt.Sprintf("%s can %s", item.Place, destroys))
	}
	item.Spliced = e.Command != nil && !e.Command.Line.Known() && len(e.Command.Line.Parts()) > 1
	r, err := j.rule(b.onPage(*e, node.Self))
	if err != nil {
		fault := effect.AsFault(err, effect.KindArgument)
		item.Verdict, item.Rule, item.Reason, item.Hint = VerdictInvalid, string(fault.Kind), fault.Message, fault.Hint
		item.ruling = &ruling{}
		return
	}
	item.ruling = r
	if input, shown := strings.CutPrefix(r.summary, item.summary+inputMark); shown {
		item.summary, item.Label = r.summary, item.Label+inputMark+input
	}
	if e.Browser {
		b.follow(node, r.site, item.condition == "")
	}
	lookUpUses(j, item, e.Uses)
	if f := r.finding; f.Verdict != rules.OK {
		item.Verdict, item.Rule, item.Reason, item.Hint = f.Verdict.String(), f.Rule, f.Reason, f.Hint
		what := map[rules.Verdict]string{rules.Confirm: "needs CONFIRM", rules.Deny: "is always refused"}[f.Verdict]
		b.alarming = cmp.Or(b.alarming, fmt.Sprintf("%s %s", item.Place, what))
	}
	if fault := j.restrict(r.fixed()); fault != nil && r.finding.Verdict != rules.Deny {
		item.Verdict, item.Rule, item.Reason, item.Hint = rules.Deny.String(), ruleRestricted, fault.Message, fault.Hint
	}
	if r.reading != nil {
		item.Notes = slices.Clone(r.reading.Warnings)
		for _, call := range r.reading.Calls {
			b.scripts = append(b.scripts, call.Scripts...)
			b.noteRewritten(item, call.Scripts)
			if call.Outside || slices.ContainsFunc(call.Scripts, j.unsealed) {
				item.Notes = appendNew(item.Notes, call.Name+" runs code outside the seal")
			}
		}
	}
	b.rewritten = append(append(b.rewritten, r.touched...), checkouts(j, r)...)
	b.grant(item, r)
}

// noteRewritten warns of the sealed scripts that an earlier effect may change.
func (b *planner) noteRewritten(item *Item, scripts []string) {
	j := b.plan.judge
	for _, path := range scripts {
		if _, err := os.Stat(path); err == nil && !j.unsealed(path) && slices.ContainsFunc(b.rewritten, func(above string) bool { return effect.Within(path, above) }) {
			note := "a run that changes %s stops here for approval, unless the header has: unsealed = { %[1]q }"
			item.Notes = appendNew(item.Notes, fmt.Sprintf(note, j.relative(path)))
		}
	}
}

// checkouts returns the folders in which a command has git replace files.
func checkouts(j *judge, r *ruling) (folders []string) {
	replaces := func(w Word) bool {
		return slices.Contains([]string{"pull", "checkout", "switch", "merge", "rebase", "reset"}, w.Pieces[0])
	}
	for _, n := range r.needs {
		if n.Kind == GrantCommand && len(n.Words) > 0 && n.Words[0].Pieces[0] == "git" && slices.ContainsFunc(n.Words, replaces) {
			folders = append(folders, j.absolute(n.In))
		}
	}
	return folders
}

// follow notes where a browser call sends its tab, if it loads a page.
func (b *planner) follow(node effect.Node, site string, certain bool) {
	e := node.Effect
	if e.Request != nil {
		b.opened = appendNew(b.opened, site)
	}
	switch _, known := b.tabs[node.Self]; {
	case !loadsPage(*e):
	case node.Self == 0:
		b.tabs[node.Serial] = site
	case !known: // it may be any of them
		clear(b.tabs)
	case certain:
		b.tabs[node.Self] = site
	default:
		b.tabs[node.Self] = ""
	}
}

func loadsPage(e effect.Effect) bool {
	return e.Browser && (e.Request != nil || len(e.Files) > 0) && !e.Changing()
}

// onPage gives an action that hands a page secrets or files the site that its tab was sent to,
// or else the only one that any was. A run judges it again where it happens.
func (b *planner) onPage(e effect.Effect, tab int) effect.Effect {
	site := b.tabs[tab]
	if site == "" && len(b.opened) == 1 {
		site = b.opened[0]
	}
	hands := len(e.Secrets()) > 0 || e.Changes && len(e.Files) > 0 && !e.Writes()
	if e.Browser && e.Request == nil && hands && site != "" {
		if sites.Port(site) == "" {
			site = net.JoinHostPort(site, "443")
		}
		e.Request = &effect.Request{Method: http.MethodPost, URL: effect.Plain("https://" + site)}
	}
	return e
}

// grant takes from an effect the grants that its literals fix.
func (b *planner) grant(item *Item, r *ruling) {
	j := b.plan.judge
	for _, n := range r.needs {
		if n.Kind == GrantRead && !n.open {
			item.Reads = appendNew(item.Reads, n.Value)
		} else if n.Kind == GrantWrite && !n.open {
			item.Writes = appendNew(item.Writes, n.Value)
		}
	}
	if r.finding.Verdict == rules.Deny {
		return
	}
	for _, n := range j.lacking(r, b.listed) {
		_, limited := j.policy.Secrets[n.Value]
		switch {
		case n.Kind == GrantScript, j.policy.Restricted && j.restrictedKind(n.Kind):
		case n.open && b.listsAny(n):
		case n.open, n.Kind == GrantSecret && limited, n.Wide && n.Kind != GrantCommand && j.tooWide(b.grants.absolute(n.Value)):
			item.Ungranted = appendNew(item.Ungranted, n.Kind)
		default:
			b.grants.add(n.Grant)
			if n.input {
				b.plan.fromInputs = append(b.plan.fromInputs, n.Grant)
			}
		}
	}
}

// listsAny reports whether the header has a list that may well cover an open need.
func (b *planner) listsAny(n need) bool {
	return slices.ContainsFunc(b.listed.all, func(g Grant) bool {
		return b.plan.judge.headerKey(g.Kind) == b.plan.judge.headerKey(n.Kind) && (n.Kind != GrantSecret || g.Value == n.Value) && (g.Value != anySite || n.reads)
	})
}

// homeWord is a word of a planned command that starts with "~/", as far as the source fixes it.
type homeWord struct {
	index  int
	prefix string
}

// expandPlanned is [rules.Scope.ExpandHome] for the plan, where all known text is the source's. It notes the words in item.
func expandPlanned(j *judge, item *Item, e effect.Effect) effect.Effect {
	if e.Command != nil {
		e.Command = j.scope.ExpandHome(e.Command, func(index int, text effect.Text) bool {
			item.homeWords = append(item.homeWords, homeWord{index, text.Prefix()})
			return true
		})
	}
	return e
}

// lookUpUses adds to an item of the plan what the config says of its uses.
func lookUpUses(j *judge, item *Item, uses []effect.Use) {
	for _, use := range uses {
		resource, err := j.resource(use)
		if item.secrets = slices.Concat(item.secrets, resource.Secrets, resource.HostSecrets); err != nil {
			item.unknown = effect.AsFault(err, effect.KindUsage)
			item.Verdict, item.Rule, item.Reason, item.Hint = VerdictInvalid, string(item.unknown.Kind), item.unknown.Message, item.unknown.Hint
		}
	}
}
