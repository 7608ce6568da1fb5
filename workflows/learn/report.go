package learn

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
)

func (t Totals) sentence() string {
	return fmt.Sprintf("%s, %s, %s and %s.", english.Plural(t.Runs, "run", ""), english.Plural(t.Failures, "failure", ""),
		english.Plural(t.Retries, "retry", "retries"), english.Plural(t.Refusals, "refusal", ""))
}

// title is the lesson's cause in Markdown, with its workflow if it has one.
func (l *Lesson) title() string {
	if l.Path == "" {
		return code(l.Cause)
	}
	name, cause := l.quotable()
	return name + ": " + cause
}

// quotable returns the workflow and cause of a lesson from runs, for a file that an agent may read.
// A workflow that nobody approved gets no word of its own there.
func (l *Lesson) quotable() (workflow, cause string) {
	if l.unread() {
		return "A workflow", "see wfa learn show " + l.ID
	}
	return l.Workflow, code(l.Cause)
}

// remedy is wfa's own advice, or else the model's, as a quotation.
func (l *Lesson) remedy() string {
	if l.Path == "" {
		return "a model suggests " + code(l.Remedy)
	}
	return l.Remedy
}

// History says how often and when the lesson was seen.
func (l *Lesson) History() string {
	times := english.Plural(l.Count, "time", "")
	if l.First == l.Last {
		return fmt.Sprintf("%s, on %s", times, l.First)
	}
	return fmt.Sprintf("%s, from %s to %s", times, l.First, l.Last)
}

// Standing says where the lesson stands, and what comes next.
func (l *Lesson) Standing() string {
	switch p := l.Promotion; {
	case l.at(stageVerified) && l.Last >= p.Date:
		return fmt.Sprintf("promoted to %s on %s, and it has come back since", l.File, p.Date)
	case l.at(stageVerified):
		return fmt.Sprintf("promoted to %s on %s", l.File, p.Date)
	case l.at(stageRemoved):
		return fmt.Sprintf("%s; its rule was taken out of %s by hand, and stays out", l.State, l.File)
	case l.Class == OneTimeMistake:
		return l.State + "; a one-time mistake is never promoted"
	case l.State == Recorded:
		return fmt.Sprintf("recorded; it counts as corrected from %s, unless it comes back", l.CorrectedOn)
	case l.Held != "":
		return "corrected, and held back: " + l.Held
	case l.unread():
		return "corrected, and held back: " + l.whyUnread()
	}
	return "corrected; the next weekly review may promote it to " + l.File
}

// summary sums the day up in a line, without a word of any lesson.
func (d *Daily) summary() string {
	return fmt.Sprintf("%s: %s %s.", d.Date, d.sentence(), english.Plural(len(d.Lessons), "lesson", ""))
}

func (d *Daily) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Introspection for %s\n\n%s\n", d.Date, d.sentence())
	if len(d.Lessons) == 0 {
		b.WriteString("\nNo lessons.\n")
	}
	for _, class := range [][2]string{{RepeatPattern, "Repeat patterns"}, {NewRule, "New rules"}, {OneTimeMistake, "One-time mistakes"}} {
		heading := "\n## " + class[1] + "\n"
		for _, l := range d.Lessons {
			if l.Class != class[0] {
				continue
			}
			fmt.Fprintf(&b, "%s\n### %s\n\n- Lesson %s: %s, %s\n- Seen: %d on this day; in all %s\n- Example: %s\n- Remedy: %s\n- State: %s\n",
				heading, l.title(), l.ID, l.Kind, l.Class, l.Between(d.Date, d.Date), l.History(), l.Example, l.remedy(), l.Standing())
			if heading = ""; l.Hint != "" && !l.unread() {
				b.WriteString("- Hint for a person: " + code(l.Hint) + "\n")
			}
		}
	}
	list(&b, "Left out", d.LeftOut, func(line string) string { return line })
	return b.String()
}

func list[T any](b *strings.Builder, heading string, items []T, line func(T) string) {
	if len(items) > 0 {
		fmt.Fprintf(b, "\n## %s\n\n", heading)
	}
	for _, item := range items {
		b.WriteString("- " + line(item) + "\n")
	}
}

// summary sums the week up in a line, without a word of any lesson.
func (w *Weekly) summary() string {
	return fmt.Sprintf("week %s: %s promoted, %d held back.", w.Week, english.Plural(len(w.Promoted), "rule", ""), len(w.Held))
}

func (w *Weekly) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Evolution of week %s\n\nFrom %s to %s: %s\n", w.Week, w.From, w.Through, w.sentence())
	if len(w.Promoted) == 0 {
		b.WriteString("\nNothing was promoted.\n")
	}
	about := func(l *Lesson) string { return fmt.Sprintf("(lesson %s, %s, seen %s)", l.ID, l.Class, l.History()) }
	list(&b, "Promoted", w.Promoted, func(l *Lesson) string { return fmt.Sprintf("To %s: %s %s", l.File, l.Rule, about(l)) })
	list(&b, "Corrected, and held back", w.Held, func(l *Lesson) string { return fmt.Sprintf("%s %s: %s", l.title(), about(l), l.Held) })
	list(&b, "Came back after promotion", w.Returned, func(l *Lesson) string { return l.title() + " " + about(l) })
	list(&b, "Recorded, and not yet corrected", w.Watched, func(l *Lesson) string {
		return fmt.Sprintf("%s %s: corrected from %s, unless it comes back", l.title(), about(l), l.CorrectedOn)
	})
	if w.OneTime > 0 {
		fmt.Fprintf(&b, "\nThe week also had %s. Those are never promoted.\n", english.Plural(w.OneTime, OneTimeMistake, ""))
	}
	list(&b, "Left out", w.Unread, func(day Date) string { return fmt.Sprintf("Logs of %s; that day's report says why.", day) })
	return b.String()
}

// errorEntry is a lesson in the form that agents keep in ERRORS.md.
func errorEntry(l *Lesson) string {
	// An agent may act on a suggested fix, so a model's is left for a person to accept.
	subject, cause, fix := l.Kind, code(l.Cause), "a person can read and accept one with: wfa learn accept "+l.ID
	if l.Path != "" {
		subject, cause = l.quotable()
		fix = l.Remedy
	}
	return fmt.Sprintf("\n## [ERR-%s-%s] %s\n%s%s -->\n\n**Logged**: %s\n**Status**: pending\n\n### Summary\n%s\n\n### Context\n- %s, in %s\n\n### Suggested Fix\n- %s\n\n---\n",
		strings.ReplaceAll(string(l.First), "-", ""), l.ID, subject, ownEntry, l.ID, l.First, cause, l.Kind, l.Example, fix)
}
