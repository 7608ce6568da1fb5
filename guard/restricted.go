package guard

import (
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

// The names of the rules that are not among the hard rules.
const (
	ruleRestricted = "restricted-mode"
	rulePrivate    = "private-address"
	ruleDashboard  = "dashboard"
)

// restrictedKind reports whether, in restricted mode, only the header can grant kind.
func (j *judge) restrictedKind(kind string) bool {
	if k, registered := j.kinds[kind]; registered {
		return !k.LiteralsGrant
	}
	return kind == GrantCommand || kind == GrantSite || kind == GrantHost || kind == GrantRead || kind == GrantWrite
}

// restrict returns why restricted mode refuses an effect, or nil.
func (j *judge) restrict(r *ruling) *effect.Fault {
	if !j.policy.Restricted {
		return nil
	}
	if r.finding.Verdict == rules.Confirm {
		fault := restricted("%s (rule %s)", r.finding.Reason, r.finding.Rule)
		fault.Hint = r.finding.Hint
		return fault
	}
	if r.reading != nil {
		inline := r.reading.InlineShell
		for _, call := range r.reading.Calls {
			inline = inline || call.Inline
		}
		if inline {
			return restricted("an interpreter may not be given code inline").
				Hintf("put the code in a script file and list that in allowed_commands")
		}
		if len(r.reading.Warnings) > 0 {
			return restricted("%s", r.reading.Warnings[0])
		}
	}
	for _, n := range r.needs {
		if _, ok := j.allowed.cover(n); !ok && !n.open && j.restrictedKind(n.Kind) {
			return j.notListed(n)
		}
	}
	return nil
}

func restricted(format string, args ...any) *effect.Fault {
	return effect.Faultf(effect.KindRefused, "restricted mode: "+format, args...)
}

// notListed refuses a need, and gives the header line that would allow it.
func (j *judge) notListed(n need) *effect.Fault {
	fault := restricted("the header does not let this workflow %s", n.Grant)
	entry := n.Value
	switch {
	case n.blind:
		return fault.Hintf("only the shell can tell this path; compute it in Lua")
	case n.Kind == GrantSecret:
		return fault.Hintf("add to the header: allowed_secrets = { %s = { %q } }", n.Value, n.To)
	case n.Kind == GrantCommand && n.Indirect:
		entry = n.in("").Value
	case n.Kind == GrantCommand:
		entry = leadingWords(n)
	case n.Kind != GrantScript && !j.restrictedKind(n.Kind):
		return fault.Hintf("name the %s in the source as a literal", n.Kind)
	case n.Action != "":
		entry += ": " + n.Action
	}
	return fault.Hintf("add to the header: %s = { %s }", j.headerKey(n.Kind), strconv.Quote(entry))
}

// leadingWords gives the program of a command with its subcommand or script.
func leadingWords(n need) string {
	var words []string
	for i, w := range n.Words {
		if w.wild() || w.Expands || i > 0 && n.roles[i] != rules.RoleCode {
			break
		}
		words = append(words, w.String())
	}
	return strings.Join(words, " ")
}

// ruleFault returns the refusal that a finding calls for.
func ruleFault(f rules.Finding) *effect.Fault {
	return effect.Faultf(effect.KindRefused, "%s (rule %s)", f.Reason, f.Rule).Hintf("%s", f.Hint)
}
