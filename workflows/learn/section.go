package learn

import (
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
)

const (
	sectionBegin   = "<!-- wfa:lessons:begin -->"
	sectionHeading = "## Lessons learned"
	sectionEnd     = "<!-- wfa:lessons:end -->"
)

// section is a file cut at the lines that mark wfa's part of it. Only the lines
// that carry a lesson's mark are ever changed, so a person may write within it too.
type section struct {
	before, after string
	// lines run from one marker to the other, each with its line end.
	lines []string
	eol   string
}

func ruleMark(id string) string { return "<!-- wfa:" + id + " -->" }

// lineEnd returns that of a text's first line.
func lineEnd(text string) string {
	if line, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(line, "\r") && line != text {
		return "\r\n"
	}
	return "\n"
}

func findSection(name, text string) (*section, error) {
	body := strings.TrimPrefix(text, bom.Mark)
	lines := slices.Collect(strings.Lines(body))
	var begins, ends []int
	for i, line := range lines {
		switch strings.TrimSpace(line) {
		case sectionBegin:
			begins = append(begins, i)
		case sectionEnd:
			ends = append(ends, i)
		}
	}
	if begins == nil && ends == nil {
		return &section{before: text, eol: lineEnd(text)}, nil
	}
	if len(begins) != 1 || len(ends) != 1 || begins[0] > ends[0] {
		return nil, effect.Faultf(effect.KindData, "%s must have one line %s and, after it, one line %s", name, sectionBegin, sectionEnd)
	}
	begin, end := begins[0], ends[0]+1
	return &section{
		before: text[:len(text)-len(body)] + strings.Join(lines[:begin], ""), after: strings.Join(lines[end:], ""),
		lines: lines[begin:end], eol: lineEnd(lines[begin]),
	}, nil
}

func (s *section) String() string { return s.before + strings.Join(s.lines, "") + s.after }

func (s *section) has(id string) bool {
	return slices.ContainsFunc(s.lines, func(line string) bool { return strings.Contains(line, ruleMark(id)) })
}

func ruleLine(l *Lesson) string { return "- " + l.Rule + " " + ruleMark(l.ID) }

// holds reports whether the section has a lesson's rule once, word for word.
func (s *section) holds(l *Lesson) bool {
	return strings.Count(strings.Join(s.lines, ""), ruleLine(l)) == 1
}

func (s *section) put(l *Lesson) {
	if s.holds(l) {
		return
	}
	if s.remove(l.ID); s.lines == nil {
		if strings.TrimPrefix(s.before, bom.Mark) != "" {
			s.before += s.eol
		}
		s.lines = []string{sectionBegin + s.eol, sectionHeading + s.eol, s.eol, sectionEnd + s.eol}
	}
	s.lines = slices.Insert(s.lines, len(s.lines)-1, ruleLine(l)+s.eol)
}

// remove takes a rule out and, with the last, the section and the line end that put added before it.
func (s *section) remove(id string) {
	if !s.has(id) {
		return
	}
	s.lines = slices.DeleteFunc(s.lines, func(line string) bool { return strings.Contains(line, ruleMark(id)) })
	if strings.TrimSpace(strings.Join(s.lines[1:len(s.lines)-1], "")) != sectionHeading {
		return
	}
	if before := strings.TrimSuffix(s.before, s.eol); s.after == "" || strings.HasSuffix(before, "\n") {
		s.before = before
	}
	s.lines = nil
}
