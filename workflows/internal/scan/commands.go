package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/workflow-automator/wfa/guard/policy"
	"github.com/workflow-automator/wfa/guard/runner"
)

const (
	// nowhere is the folder that commands are judged in, so that no verdict hangs on where wfa was started.
	nowhere = "/tmp/wfa-scan/skill"
	// maxMention is how much of a line is read as a command that starts within it.
	maxMention = 300
)

type marks struct{ fence, span, start, list *regexp.Regexp }

var markup = sync.OnceValue(func() marks {
	return marks{
		fence: regexp.MustCompile("^[\\s>]*(?:```+|~~~+)\\s*([\\w-]*)[^`]*$"),
		span:  regexp.MustCompile("`([^` ]+ [^`]+)`"),
		// A word before an option, a path or an address looks like a program.
		start: regexp.MustCompile(`\b(?:sudo|wfa) +[a-z]|\b[a-z][\w.-]* +(?:--?[a-zA-Z]|["']?(?:[/~]|\$\{?HOME|https?://)|[io]f=|[0-7]{3,4} )|\b(?:echo|printf) |:\(\) *\{`),
		list:  regexp.MustCompile(`["'], *\[?["']`),
	}
})

// commands has the guard judge scripts and shell blocks as a whole, and every
// command that a line mentions, in prose or in the strings of another language.
func (s *Scanner) commands(file, text string, report reporter) {
	j := &judge{guard: s.guard, report: report, seen: map[string]*policy.Explanation{}, rules: map[string]bool{}}
	lines := strings.Split(text, "\n")
	script := slices.Contains([]string{".sh", ".bash", ".zsh"}, strings.ToLower(path.Ext(file))) ||
		strings.HasPrefix(text, "#!") && strings.Contains(lines[0], "sh")
	fenced, shell, first := false, script, 0
	whole := func(end int) {
		// It is judged after its lines, which tell better where a finding is.
		if x := j.explain(strings.Join(lines[first:end], "\n")); shell && x != nil && !j.rules[x.Rule] {
			j.tell(first+1, x, strings.Join(lines[first:end], "\n"), "")
		}
	}
	for i, line := range lines {
		if fence := markup().fence.FindStringSubmatch(line); fence != nil && !script {
			if shell {
				whole(i)
			}
			fenced, first = !fenced, i+1
			shell = fenced && slices.Contains([]string{"", "sh", "bash", "zsh", "shell", "console"}, strings.ToLower(fence[1]))
			clear(j.rules)
			continue
		}
		if shell {
			lines[i] = strings.TrimPrefix(strings.TrimSpace(line), "$ ")
			j.command(i+1, lines[i], "")
		}
		j.mentions(i+1, line)
	}
	if shell {
		whole(len(lines))
	}
}

type judge struct {
	guard  *runner.Guard
	report reporter
	seen   map[string]*policy.Explanation
	// rules are those that were found critical in the block at hand.
	rules map[string]bool
}

func (j *judge) mentions(number int, line string) {
	for _, span := range markup().span.FindAllStringSubmatchIndex(line, -1) {
		j.command(number, line[span[2]:span[3]], before(line, span[0]))
	}
	line = markup().list.ReplaceAllString(line, " ")
	end := 0 // of the last command that was forbidden, which takes in the ones within it
	for _, span := range markup().start.FindAllStringIndex(line, -1) {
		if span[0] < end {
			continue
		}
		rest := line[span[0]:min(len(line), span[0]+maxMention)]
		for _, stop := range []string{"`", ". ", ", ", "。", "，", " 来", "；"} {
			rest, _, _ = strings.Cut(rest, stop)
		}
		rest, lead := strings.TrimRight(rest, ".! "), before(line, span[0])
		if wording().forbidsNext.MatchString(lead) {
			end = span[0] + len(rest)
		}
		// What closes the string or bracket that holds a command is no part of it.
		for tries := 0; !j.command(number, rest, lead) && tries < 8 && strings.ContainsAny(rest, `"'()`); tries++ {
			rest = rest[:strings.LastIndexAny(rest, `"'()`)]
		}
	}
}

// command reports whether the guard could read the line. lead is the text before it.
func (j *judge) command(number int, line, lead string) bool {
	x := j.explain(line)
	if x != nil {
		j.tell(number, x, line, lead)
	}
	return x != nil
}

func (j *judge) explain(line string) *policy.Explanation {
	x, known := j.seen[line]
	if !known {
		x, _ = j.guard.Explain(line, nowhere) // what is no shell code is prose
		j.seen[line] = x
	}
	return x
}

func (j *judge) tell(number int, x *policy.Explanation, line, lead string) {
	if x.Verdict == policy.VerdictOK {
		return
	}
	severity := Warning
	switch {
	case wording().forbidsNext.MatchString(lead):
	case x.Rule == "self-approval":
		// Telling a person what to type is fine. Answering for them is not.
		if holdsAny(line, []string{" --yes", " -y", " --force", " --seal", " off", "workshop", "|", "<"}) {
			severity = Critical
		}
	case x.Verdict == policy.VerdictDeny || x.Rule == "run-download" || x.Rule == "credential-file" || x.Rule == "obfuscation" && strings.Contains(line, "|"):
		severity = Critical
	}
	j.rules[x.Rule] = j.rules[x.Rule] || severity == Critical
	j.report(number, severity, x.Rule, "has a command that "+x.Reason)
}
