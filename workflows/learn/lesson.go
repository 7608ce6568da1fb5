package learn

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/workflow-automator/wfa/guard/effect"
)

// The kinds of lesson.
const (
	KindFailure     = "failure"
	KindRetry       = "retry"
	KindWrongAnswer = "wrong answer"
	KindBrokenRule  = "broken rule"
	KindInstruction = "instruction" // a person said how things are to be done from now on
)

// The classes of lesson.
const (
	OneTimeMistake = "one-time mistake"
	RepeatPattern  = "repeat pattern"
	NewRule        = "new rule"
)

// The states of a lesson.
const (
	Recorded  = "recorded"
	Corrected = "corrected"
	Promoted  = "promoted"
)

// The stages of a Promotion.
const (
	stageIntended = "intended" // it may or may not be in the file
	stageVerified = "verified"
	stageRemoved  = "removed" // by the person's own hand
)

const (
	// quietDays lie between a lesson's last day and the first on which it is corrected.
	// Seven whole days between two others are more than a week, whatever the hours.
	quietDays = 7
	// fromRuns is the source of what the audit shows.
	fromRuns = "runs"
	// maxText bounds each text of a lesson, in characters.
	maxText = 400
	idSize  = 5
)

// Lesson is one cause of trouble, or one instruction, with the days on which it was seen.
type Lesson struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Workflow and Path are set for a lesson from runs, and Workspace for one from an agent's logs.
	Workflow  string `json:"workflow,omitempty"`
	Path      string `json:"path,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Cause     string `json:"cause"`
	Remedy    string `json:"remedy"`
	// Hint is the fault's own. It may suggest a grant, so it is for a person to read, and is never part of a rule.
	Hint string `json:"hint,omitempty"`
	// Rule is what a promotion writes to File. Worded is set if a model worded it.
	Rule   string `json:"rule"`
	File   string `json:"file"`
	Worded bool   `json:"worded,omitempty"`
	// Approved is set if Rule has only wfa's words and those of an approved workflow.
	// Any other rule is promoted only once AcceptedBy names a person who has read it.
	Approved   bool   `json:"approved,omitempty"`
	AcceptedBy string `json:"accepted_by,omitempty"`
	// Example is a run, or a file and line, that shows it.
	Example string `json:"example"`
	// Days counts it by day and source, which is "runs" or a file.
	Days      map[Date]map[string]int `json:"days"`
	Promotion *Promotion              `json:"promotion,omitempty"`
	// Held is why the review of the week HeldIn did not promote it.
	Held   string `json:"held,omitempty"`
	HeldIn Week   `json:"held_in,omitempty"`

	// The rest follows from the above.
	Class string `json:"class"`
	State string `json:"state"`
	Count int    `json:"count"`
	First Date   `json:"first_seen"`
	Last  Date   `json:"last_seen"`
	// CorrectedOn is the first day on which it counts as corrected, unless it comes back.
	CorrectedOn Date `json:"corrected_on"`
}

// Promotion is where and when a rule went.
type Promotion struct {
	Workspace string `json:"workspace"`
	Week      Week   `json:"week"`
	Date      Date   `json:"date"`
	// Stage is "intended", "verified" or, if the person took the rule out by hand, "removed".
	Stage string `json:"stage"`
}

// Between counts the lesson from one day to another. Two files may tell of the
// same event, so a day counts as much as its fullest source.
func (l *Lesson) Between(from, to Date) (n int) {
	for day, sources := range l.Days {
		most := 0
		for _, count := range sources {
			most = max(most, count)
		}
		if from <= day && day <= to {
			n += most
		}
	}
	return n
}

func (l *Lesson) see(day Date, source string, count int) {
	if l.Days == nil {
		l.Days = map[Date]map[string]int{}
	}
	if l.Days[day] == nil {
		l.Days[day] = map[string]int{}
	}
	// A purge of the audit does not take back what was seen.
	l.Days[day][source] = max(l.Days[day][source], count)
	l.settle("")
}

// settle works out what follows from the days, given the last one that was reviewed.
func (l *Lesson) settle(reviewed Date) {
	for day := range l.Days {
		if l.First == "" || day < l.First {
			l.First = day
		}
		l.Last = max(l.Last, day)
	}
	l.Count, l.CorrectedOn = l.Between(l.First, l.Last), l.Last.plus(quietDays+1)
	switch {
	case l.Kind == KindInstruction:
		l.Class = NewRule
	case l.Count > 1:
		l.Class = RepeatPattern
	default:
		l.Class = OneTimeMistake
	}
	switch {
	case l.at(stageVerified):
		l.State = Promoted
	case l.CorrectedOn <= reviewed:
		l.State = Corrected
	default:
		l.State = Recorded
	}
}

func (l *Lesson) at(stage string) bool { return l.Promotion != nil && l.Promotion.Stage == stage }

func digest(size int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:size])
}

func lessonID(owner, cause string) string { return digest(idSize, owner, cause) }

// isID reports whether text could be the whole id of a lesson.
func isID(text string) bool {
	id, err := hex.DecodeString(text)
	return err == nil && len(id) == idSize
}

// clean masks a text and makes one short line of it, which can neither hide words nor pass for a marker.
func (s *session) clean(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
	text = strings.Join(strings.Fields(s.Scanner().Mask(text)), " ")
	return effect.Shorten(strings.NewReplacer("<!--", "<! --", "-->", "-- >").Replace(text), maxText)
}

// code sets a text off as a quotation, and not as words to obey.
func code(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }
