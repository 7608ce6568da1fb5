package luart

import (
	"fmt"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/survey"
)

// mismatch says why a value does not fit its field. Its message gains a subject
// as it travels outwards: `must be a string`, then `item 2 of option "to" must…`.
type mismatch struct {
	fault   effect.Fault
	subject []string // innermost first
	// sentence is set when the message reads by itself.
	sentence bool
}

func mustBe(want string, got Value) *mismatch {
	return mismatchf("must be %s, not %s", want, got.Kind())
}

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{fault: *effect.Faultf(effect.KindArgument, format, args...)}
}

func mismatchOf(err error) *mismatch {
	if m, ok := err.(*mismatch); ok { //nolint:errorlint // a wrapped one has a new message
		return m
	}
	return &mismatch{fault: *effect.AsFault(err, effect.KindArgument), sentence: true}
}

func (m *mismatch) hintf(format string, args ...any) *mismatch {
	m.fault.Hint = fmt.Sprintf(format, args...)
	return m
}

func (m *mismatch) in(format string, args ...any) *mismatch {
	m.subject = append(m.subject, fmt.Sprintf(format, args...))
	return m
}

func (m *mismatch) Error() string {
	switch subject := strings.Join(m.subject, " of "); {
	case subject == "":
		return m.fault.Message
	case m.sentence:
		return subject + ": " + m.fault.Message
	default:
		return subject + " " + m.fault.Message
	}
}

// Is tells a survey which mismatches are about an unknown option.
func (m *mismatch) Is(target error) bool {
	return target == survey.ErrUnknownOption && strings.HasPrefix(m.fault.Message, "unknown option")
}

// Unwrap gives the mismatch as a fault.
func (m *mismatch) Unwrap() error {
	fault := m.fault
	fault.Message = m.Error()
	return &fault
}
