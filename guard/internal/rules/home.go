package rules

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// runsElsewhere lists programs whose later words are for another machine or a container, once one of these words has come.
var runsElsewhere = []habit{
	{names: "docker docker-compose podman-compose", when: "run exec create"},
	{names: "kubectl", when: "-- rsh"},
	{names: "lxc incus multipass limactl machinectl vagrant adb gcloud az fly flyctl heroku distrobox toolbox", when: "exec shell ssh run enter"},
}

const (
	// localOptions name a file of this machine, even among the words that are for elsewhere.
	localOptions = "-v --volume --env-file --cidfile --label-file --device --kubeconfig --ssh-key-file"
	// receiverOptions of rsync name a folder on the machine that receives.
	receiverOptions = "--link-dest --compare-dest --copy-dest --backup-dir --partial-dir --temp-dir -T"
)

// ExpandHome returns the command with the home folder in place of each leading "~/" of a word or a variable,
// as a shell would have it. That is done only where written reports that the source has the "~/", and not in
// words that are for another machine or a container. index counts a stage's words, and is -1 for a variable.
func (s *Scope) ExpandHome(c *effect.Command, written func(index int, text effect.Text) bool) *effect.Command {
	expand := func(index int, text effect.Text) effect.Text {
		if !startsAtHome(text) || s.Home == "" || !written(index, text) {
			return text
		}
		parts := slices.Clone(text.Parts())
		parts[0].Text = strings.TrimSuffix(s.Home, "/") + parts[0].Text[1:]
		return effect.FromParts(parts...)
	}
	expanded := *c
	expanded.Stages, expanded.Env = slices.Clone(c.Stages), maps.Clone(c.Env)
	for name, value := range c.Env {
		expanded.Env[name] = expand(-1, value)
	}
	for n, stage := range c.Stages {
		if !slices.ContainsFunc(stage, startsAtHome) {
			continue
		}
		expanded.Stages[n] = slices.Clone(stage)
		for i, local := range localWords(stage) {
			if local {
				expanded.Stages[n][i] = expand(i, stage[i])
			}
		}
	}
	return &expanded
}

func startsAtHome(text effect.Text) bool { return strings.HasPrefix(text.Prefix(), "~/") }

// localWords says of each word whether a path in it is one of this machine.
func localWords(stage []effect.Text) []bool {
	args := make([]arg, len(stage))
	for i, word := range stage {
		args[i] = arg{value{s: word.String()}, i}
	}
	// A wrapper such as sudo or timeout comes before the program that matters.
	name, rest := canonical(path.Base(args[0].s)), args[1:]
	for p := lookupProgram(name); p != nil && p.kind == wrapperKind; p = lookupProgram(name) {
		_, operands := p.split(rest)
		operands = operands[min(p.lead, len(operands)):]
		at := slices.IndexFunc(operands, func(a arg) bool { return !strings.Contains(a.s, "=") })
		if at < 0 {
			break
		}
		name, rest = canonical(path.Base(operands[at].s)), args[operands[at].word+1:]
	}
	from := firstRemote(name, rest, len(args))
	local := make([]bool, len(args))
	for i := range local {
		option := args[max(0, i-1)].s
		switch p := lookupProgram(name); {
		case i >= from:
			local[i] = name != "ssh" && listed(localOptions, option) && !slices.ContainsFunc(args[:i], func(a arg) bool { return a.s == "--" })
		case name == "rsync":
			local[i] = option != "--rsync-path" && (!listed(receiverOptions, option) || !remote(args[len(args)-1].s))
		default:
			local[i] = p == nil || p.kind != shellKind || option != "-c" // a shell expands its own code
		}
	}
	return local
}

// firstRemote returns the index of the first word that is for another machine or a container, or else none.
func firstRemote(name string, args []arg, none int) int {
	if p := lookupProgram(name); p != nil && p.kind == sshKind {
		if _, operands := p.split(args); len(operands) > 1 {
			return operands[1].word
		}
	}
	for _, h := range runsElsewhere {
		if at := slices.IndexFunc(args, func(a arg) bool { return listed(h.when, a.s) }); at >= 0 && listed(h.names, name) {
			return args[at].word + 1
		}
	}
	return none
}
