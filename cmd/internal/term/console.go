// Package term shows plans, runs and errors at a terminal or in a pipe, and
// asks a person the guard's questions. It holds no rule of its own.
//
// Whatever a script or a program wrote passes [Safe], so that it cannot move the cursor or fake a prompt.
package term

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// Screen writes styled text to one file.
type Screen struct {
	*stream
	// live is set for a terminal that can redraw a line, and colour for one that may be coloured.
	terminal, live, colour bool
}

func newScreen(file *os.File, hurried <-chan struct{}) Screen {
	s := Screen{stream: newStream(file, hurried), terminal: term.IsTerminal(int(file.Fd()))}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.live = s.colour
	return s
}

// Style is an SGR code.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text that is already safe, if the screen takes colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.colour || text == "" || style == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

func (s Screen) width() int {
	if columns, _, err := term.GetSize(int(s.file.Fd())); err == nil && columns > 20 {
		return columns
	}
	return 80
}

// Console is the process's standard streams. Reports and what scripts print go
// to Out, and wfa's own words to Err. It is safe for concurrent use.
type Console struct {
	In       *os.File
	Out, Err Screen
	// Hurry ends the waiting for readers. From then on, what a reader does not take within a second is dropped.
	Hurry func()

	mu sync.Mutex
	// status is what the spinner says, since when; drawn is set while it is on the screen.
	status string
	since  time.Time
	drawn  bool
	asking bool
	ticker *time.Timer
}

// NewConsole returns a console on the given streams.
func NewConsole(in, out, err *os.File) *Console {
	hurried := make(chan struct{})
	return &Console{In: in, Out: newScreen(out, hurried), Err: newScreen(err, hurried), Hurry: sync.OnceFunc(func() { close(hurried) })}
}

// Interactive reports whether a person can be asked.
func (c *Console) Interactive() bool {
	ci := strings.ToLower(os.Getenv("CI"))
	return term.IsTerminal(int(c.In.Fd())) && (ci == "" || ci == "0" || ci == "false")
}

// Say writes wfa's own words, which must be safe.
func (c *Console) Say(text string) { c.write(c.Err, text) }

// Sayf is Say for a line whose arguments are made safe.
func (c *Console) Sayf(format string, args ...any) { c.Say(Safe(fmt.Sprintf(format, args...)) + "\n") }

// Report writes a command's result, which must be safe.
func (c *Console) Report(text string) { c.write(c.Out, text) }

// ReportJSON writes a command's result for a program.
func (c *Console) ReportJSON(value any) error {
	encoder := json.NewEncoder(c.Printer(c.Out))
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (c *Console) write(s Screen, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	s.write(text)
}

// Printer returns the writer for what scripts print: exact in a pipe or file, and safe at a terminal.
func (c *Console) Printer(s Screen) io.Writer { return printer{c, s} }

type printer struct {
	console *Console
	screen  Screen
}

func (p printer) Write(data []byte) (int, error) {
	text := string(data)
	if p.screen.terminal {
		text = Safe(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	p.console.write(p.screen, text)
	return len(data), nil
}

// File is the screen's file, for reports that stream.
func (s Screen) File() *os.File { return s.file }
