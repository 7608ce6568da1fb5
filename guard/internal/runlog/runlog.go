// Package runlog keeps a run's output in one plain file of bounded size. It imports nothing of wfa.
//
// A file that would pass its limit is cut to its start, a line that says how much was left out, and its
// end. The newest bytes are always last in the file, so a reader needs to know nothing of this, and a
// process that is killed during a cut loses none of them.
package runlog

import (
	"bytes"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const (
	// DefaultLimit is the size of the file unless the config sets another.
	DefaultLimit = 16 << 20
	// MinLimit leaves room for the margins of a cut.
	MinLimit = 1 << 20
	// margin is how far a cut moves to find the end of a line, and how much is remembered on its lost side.
	margin = 32 << 10
)

// Cap bounds one file, which is empty at first and written only through [Cap.Append].
// The zero Cap is ready. It is not safe for concurrent use.
type Cap struct {
	size, dropped int64
	// headEnd is where the kept start ends, and tailStart where the kept end starts. Both are 0 until the first cut.
	headEnd, tailStart int64
	// afterHead and beforeTail are the first and the last bytes that were left out.
	afterHead, beforeTail []byte
	midLine               bool
	buffer                []byte
}

// Append adds data to the file, which never grows past limit.
func (c *Cap) Append(file *os.File, limit int64, data []byte) error {
	for len(data) > 0 {
		if c.size >= limit {
			if err := c.cut(file, limit/4); err != nil {
				return err
			}
		}
		n, err := file.WriteAt(data[:min(int64(len(data)), limit-c.size)], c.size)
		if c.size, data = c.size+int64(n), data[n:]; err != nil {
			return err
		}
	}
	return nil
}

// cut keeps about so many bytes of the start, and as many of the end.
func (c *Cap) cut(file *os.File, keep int64) error {
	if c.headEnd == 0 {
		around := make([]byte, 2*margin)
		if _, err := file.ReadAt(around, keep-margin); err != nil {
			return err
		}
		at := boundary(around[:margin])
		c.headEnd, c.afterHead, c.midLine = keep-margin+int64(at), around[at:], around[at-1] != '\n'
		c.tailStart, c.buffer = c.headEnd, make([]byte, keep+2*margin)
	}
	from := c.size - int64(len(c.buffer))
	if _, err := file.ReadAt(c.buffer, from); err != nil {
		return err
	}
	at := margin + boundary(c.buffer[margin:2*margin])
	c.dropped += from + int64(at) - c.tailStart
	note := fmt.Sprintf("[wfa: %s of output (%d bytes) left out here; runs.max_output in config.toml sets how much is kept]\n",
		humanize.IBytes(uint64(c.dropped)), c.dropped)
	if c.midLine {
		note = "\n" + note
	}
	c.beforeTail, c.tailStart = c.buffer[:at], c.headEnd+int64(len(note))
	if _, err := file.WriteAt([]byte(note), c.headEnd); err != nil {
		return err
	}
	// The copy does not reach its source, which stays in place until the file is shortened.
	n, err := file.WriteAt(c.buffer[at:], c.tailStart)
	if err != nil {
		return err
	}
	c.size = c.tailStart + int64(n)
	return file.Truncate(c.size)
}

// boundary is the offset after the last whole line of text or, if it has none, before its last character.
func boundary(text []byte) int {
	if at := bytes.LastIndexByte(text, '\n'); at >= 0 {
		return at + 1
	}
	at := len(text) - 1
	for at > len(text)-utf8.UTFMax && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// BlotCuts passes the text around both cuts through blot, which keeps its length. That finds what is left
// of a value that was cut in two before it became a secret. The caller deals with whole values.
func (c *Cap) BlotCuts(file *os.File, blot func(string) string) error {
	if c.headEnd == 0 {
		return nil
	}
	for _, side := range []struct {
		at            int64
		before, after []byte
	}{{c.headEnd - margin, nil, c.afterHead}, {c.tailStart, c.beforeTail, nil}} {
		kept := make([]byte, margin)
		if _, err := file.ReadAt(kept, side.at); err != nil {
			return err
		}
		blotted := blot(string(side.before) + string(kept) + string(side.after))
		if _, err := file.WriteAt([]byte(blotted[len(side.before):][:margin]), side.at); err != nil {
			return err
		}
	}
	return nil
}
