package learn

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
)

const (
	// maxPart is how many bytes of a log go to the model at once, and maxPassage how many make one passage.
	maxPart    = 24 << 10
	maxPassage = 6 << 10
)

// passage is what counts as one sighting: a line of a log, or an entry such as "## [ERR-20270102-001] deploy".
type passage struct {
	// key is the same for as long as the passage stays in its file, so that it is read once.
	key           string
	day           Date
	line          int
	heading, text string
}

type patterns struct{ entry, date *regexp.Regexp }

var logPatterns = sync.OnceValue(func() patterns {
	return patterns{
		entry: regexp.MustCompile(`^#+\s*\[?([A-Z]+-(20\d\d)(\d\d)(\d\d)-\w+)`),
		date:  regexp.MustCompile(`^[\s#*>+\[(（【-]*(20\d\d)[-/.年](\d\d?)[-/.月](\d\d?)`),
	}
})

// dateIn reads the last three groups of a match as a date, or returns otherwise.
func dateIn(match []string, otherwise Date) Date {
	if match != nil {
		if t, err := time.Parse("2006-1-2", strings.Join(match[len(match)-3:], "-")); err == nil {
			return dateOf(t)
		}
	}
	return otherwise
}

// logNames lists the day's own log and, if asked, those that run on from day to day.
func (w workspace) logNames(day Date, running bool) []string {
	names := []string{dayLog(day)}
	if !running {
		return names
	}
	entries, _ := os.ReadDir(filepath.Join(w.Dir, learningsFolder)) // with no folder there are none
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".md") && name[0] != '.' {
			names = append(names, learningsFolder+"/"+name)
		}
	}
	return append(names, stateFiles()...)
}

func dayLog(day Date) string { return memoryFolder + "/" + string(day) + ".md" }

// readLog returns a log as UTF-8, with "\n" between its lines.
func (w workspace) readLog(ctx context.Context, name string) (string, error) {
	text, err := w.read(ctx, name)
	if err != nil {
		return "", err
	}
	if text = bom.Decode(text); !isUTF8(text) {
		return "", notUTF8(name)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// passagesOf cuts a log up. In a log that runs on, an entry, a line or, under
// .learnings, a heading may give a date. All else belongs to the day under review.
func passagesOf(name, text string, day Date) []passage {
	var (
		all      []passage
		heading  string
		repeats  = map[string]int{}
		headed   = day
		fenced   bool
		entry    passage
		body     strings.Builder
		patterns = logPatterns()
	)
	add := func(p passage) {
		repeats[p.key]++
		for n, rest := 0, strings.TrimSpace(p.text); rest != ""; n++ {
			end := min(len(rest), maxPassage)
			for end < len(rest) && !utf8.RuneStart(rest[end]) {
				end--
			}
			all = append(all, passage{digest(8, p.key, strconv.Itoa(repeats[p.key]), strconv.Itoa(n)), p.day, p.line, p.heading, rest[:end]})
			rest = rest[end:]
		}
	}
	endEntry := func() {
		if entry.text = body.String(); entry.text != "" && !strings.Contains(entry.text, ownEntry) {
			add(entry)
		}
		body.Reset()
	}
	dated := func(match []string, otherwise Date) Date {
		if name == dayLog(day) {
			return day
		}
		return dateIn(match, otherwise)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "```") {
			fenced = !fenced
		}
		isHeading := !fenced && strings.HasPrefix(line, "#")
		major := isHeading && !strings.HasPrefix(line, "###")
		match := patterns.entry.FindStringSubmatch(trimmed)
		if match != nil || major {
			endEntry()
		}
		switch {
		case match != nil:
			entry, fenced = passage{key: match[1], day: dated(match, day), line: number}, false
			body.WriteString(line)
		case body.Len() > 0:
			body.WriteString(line)
		case strings.ContainsFunc(line, unicode.IsLetter) || isHeading:
			match = patterns.date.FindStringSubmatch(line)
			if isHeading {
				heading = effect.Shorten(trimmed, 100)
				if (major || match != nil) && strings.HasPrefix(name, learningsFolder) {
					headed = dated(match, day)
				}
			}
			add(passage{key: trimmed, day: dated(match, headed), line: number, heading: heading, text: trimmed})
		}
	}
	endEntry()
	return all
}

// partsOf splits passages into runs that the model can take at once.
func partsOf(passages []passage) (parts [][]passage) {
	start, size := 0, 0
	for i, p := range passages {
		cost := len(p.text) + len("[12345] \n")
		if size += cost; size > maxPart {
			parts, start, size = append(parts, passages[start:i]), i, cost
		}
	}
	return append(parts, passages[start:])
}
