package term

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// spinAfter keeps quick work from flickering.
	spinAfter = 300 * time.Millisecond
	spinEvery = 100 * time.Millisecond
)

// busy sets what the spinner says. "" stops it.
func (c *Console) busy(status string) {
	if !c.Err.live {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case status == "":
		c.erase()
	case c.status != "":
	case c.ticker == nil:
		c.since, c.ticker = time.Now(), time.AfterFunc(spinAfter, c.spin)
	default:
		c.since = time.Now()
		c.ticker.Reset(spinAfter)
	}
	c.status = status
}

func (c *Console) spin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == "" {
		return
	}
	c.ticker.Reset(spinEvery)
	if c.asking {
		return
	}
	frames, took := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(c.since)
	line := fmt.Sprintf("  %c %s  %s", frames[int(took/spinEvery)%len(frames)], took.Truncate(time.Second), c.status)
	c.Err.write("\r\x1b[K" + c.Err.Paint(Dim, Cut(line, c.Err.width()-1)))
	c.drawn = true
}

// erase takes the spinner off the screen. The caller holds the lock.
func (c *Console) erase() {
	if c.drawn {
		c.Err.write("\r\x1b[K")
		c.drawn = false
	}
}

func progressBar(done, total int64) string {
	const cells = 20
	if total <= 0 {
		return humanize.IBytes(uint64(done))
	}
	full := int(min(done, total) * cells / total)
	return fmt.Sprintf("%s%s %s of %s", strings.Repeat("█", full), strings.Repeat("░", cells-full),
		humanize.IBytes(uint64(done)), humanize.IBytes(uint64(total)))
}
