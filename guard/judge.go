package guard

import (
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

// judge normalises the effects of one workflow and applies the hard rules. The
// plan uses it on partly known effects and the gate on real ones.
type judge struct {
	dir    string
	policy Policy
	scope  rules.Scope
	// header has the grants of the header, and allowed finds among them.
	header  Grants
	allowed *grantSet
	kinds   kinds
	// listedPrograms and listedScripts are the files that allowed_commands names.
	listedPrograms, listedScripts []string
	// paths has the values of the inputs of type path.
	paths map[string]string
	// keeper is set while a run goes on, for addresses that are themselves secret.
	keeper effect.Keeper
}

// need is the narrowest grant that allows one part of an effect.
type need struct {
	Grant
	// open marks a need whose subject only a run can tell.
	open bool
	// computed marks a need of the plan that a run will make narrower, and input one that a path input gave.
	computed, input bool
	// roams marks a command of the plan whose folder only a run can tell.
	roams bool
	// met marks a need that something other than a grant has settled.
	met bool
	// index counts a ruling's needs from 1, and of is the index of the command
	// that names this host, path or script.
	index, of int
	// roles gives the role of each of a command's words.
	roles []rules.Role
	// home is the folder that a grant for the command may write as "~".
	home string
	// reads marks a GET or HEAD request.
	reads bool
	// blind marks a path that only the shell can tell; Value is its source text.
	blind bool
	// toSite marks a secret that goes to a site.
	toSite bool
}

// ruling is an effect in normal form.
type ruling struct {
	summary string
	finding rules.Finding
	needs   []need
	// reading is set for a command, with dir as its folder.
	reading *rules.Reading
	dir     string
	// site is set for a request.
	site string
	// files holds Effect.Files, resolved, where they are known.
	files []resolvedFile
	// touched lists the paths that may change.
	touched []string
}

type resolvedFile struct {
	effect.File
	real string
}

// Machine is what the rules know of the machine and its config.
type Machine struct {
	// Environ is wfa's own environment.
	Environ []string
	// Protected lists wfa's own files and folders. Folders hold those, and are protected too unless the workflow lies in them.
	Protected, Folders []string
	// SensitiveSites adds to the built-in list.
	SensitiveSites []string
	Kinds          []effect.ResourceKind
}

// newJudge reads the header of the workflow in dir.
func newJudge(s Machine, dir string, policy Policy) (*judge, error) {
	env := environ.Vars(s.Environ)
	j := &judge{dir: dir, policy: policy, kinds: make(kinds, len(s.Kinds))}
	for _, kind := range s.Kinds {
		j.kinds[kind.Name] = kind
	}
	j.scope = rules.Scope{
		Workflow: dir, Home: realPath(env.Get("HOME")), Temp: realPath(env.TempDir()),
		Env: env.ForChild(policy.PassEnv...), Sensitive: s.SensitiveSites,
	}
	for i, path := range slices.Concat(s.Protected, s.Folders) {
		resolved, err := j.scope.Resolve(dir, path)
		if err != nil {
			return nil, err
		}
		if i < len(s.Protected) || !effect.Within(dir, resolved) {
			j.scope.Protected = appendNew(j.scope.Protected, resolved)
		}
	}
	var err error
	j.header, err = j.headerGrants()
	j.scope.Listed, j.scope.Named = j.lists, j.names
	j.allowed = j.newSet(j.header)
	j.scope.Granted = j.allowed.writable
	return j, err
}

// forRun returns a judge for one run, which knows the run's secrets and the folders that it may write to.
func (j *judge) forRun(keeper effect.Keeper, writable func(path string) bool) *judge {
	run := *j
	run.keeper, run.allowed = keeper, j.newSet(j.header)
	run.scope.Granted = func(path string) bool { return j.policy.Restricted && run.allowed.writable(path) || writable(path) }
	return &run
}

// rule puts e in normal form. An error means that the effect is malformed.
func (j *judge) rule(e effect.Effect) (*ruling, error) {
	r := &ruling{summary: summarise(e)}
	secrets := e.Secrets()
	if e.Command != nil {
		if err := j.ruleCommand(r, e.Command, secrets); err != nil {
			return nil, err
		}
	}
	if e.Request != nil {
		if err := j.ruleRequest(r, e, secrets); err != nil {
			return nil, err
		}
	}
	for _, file := range e.Files {
		if err := j.ruleFile(r, file); err != nil {
			return nil, err
		}
	}
	for _, use := range e.Uses {
		if err := j.ruleUse(r, use, secrets); err != nil {
			return nil, err
		}
	}
	if r.reading != nil && !e.Command.Stdin.Empty() && (r.reading.RunsInput || r.finding.Verdict == rules.Confirm) {
		r.summary += inputMark + effect.Shorten(quoteText(e.Command.Stdin), maxShownInput)
	}
	if e.Changes && e.Command == nil && e.Request == nil && len(e.Uses) == 0 && !e.Writes() && (!e.Browser || e.Tab == "" && j.keeper != nil) {
		return nil, effect.Faultf(effect.KindRefused, "%s changes something and does not say what, so no grant can cover it", e.Call).
			Hintf("its effect must name a command, a request, a file to write or a resource")
	}
	switch {
	case len(secrets) == 0 || e.Command != nil || e.Request != nil || len(e.Uses) > 0:
	case e.Browser && len(e.Files) == 0:
		if j.keeper == nil { // a run pairs it when it is typed, with the site that is there then
			r.pair(secrets, "", true, true)
		}
	default:
		return nil, effect.Faultf(effect.KindArgument, "secret %q can go to a site or a program, but not to a file", secrets[0])
	}
	return r, nil
}

// find keeps the worst finding.
func (r *ruling) find(f rules.Finding) {
	if f.Verdict > r.finding.Verdict {
		r.finding = f
	}
}

// pair asks that each secret may reach to.
func (r *ruling) pair(secrets []string, to string, open, toSite bool) {
	for _, name := range secrets {
		r.needs = append(r.needs, need{Grant: Grant{Kind: GrantSecret, Value: name, To: to}, open: open, toSite: toSite})
	}
}

// fixed leaves out the needs that a run may narrow: a computed path's folder
// and a command's wildcards need not be listed whole.
func (r *ruling) fixed() *ruling {
	narrow := *r
	narrow.needs = slices.DeleteFunc(slices.Clone(r.needs), func(n need) bool { return n.computed })
	return &narrow
}
