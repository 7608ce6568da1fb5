package schedule

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Presence is the last sign of something that runs schedules.
type Presence struct {
	// PID is a daemon's, and 0 for a tick.
	PID int       `json:"pid,omitempty"`
	At  time.Time `json:"at"`
	// Variables names those of its environment.
	Variables []string `json:"variables"`
}

func presenceFile(pid int) string { return "scheduler-" + strconv.Itoa(pid) }

// Appear notes that a daemon, or for pid 0 a tick, is at work. The result takes that back.
func (b *Board) Appear(pid int, environ []string) (leave func(), err error) {
	p := Presence{PID: pid, At: b.Now()}
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		p.Variables = append(p.Variables, name)
	}
	data, _ := json.Marshal(p)
	file := b.file("", presenceFile(pid))
	return func() { os.Remove(file) }, keep(file, data)
}

// Scheduler returns a daemon that lives or else a tick of the last day, or nil.
func (b *Board) Scheduler() *Presence {
	var found *Presence
	for _, found = range b.schedulers() {
		if found.PID > 0 {
			break
		}
	}
	return found
}

func (b *Board) schedulers() (found []*Presence) {
	entries, _ := os.ReadDir(b.file("")) // with no folder there is none
	for _, entry := range entries {
		var p Presence
		data, _ := os.ReadFile(b.file("", entry.Name()))
		if json.Unmarshal(data, &p) != nil || entry.Name() != presenceFile(p.PID) {
			continue
		}
		switch age := b.Now().Sub(p.At); {
		case p.PID > 0 && age < 2*choresEvery && syscall.Kill(p.PID, 0) == nil:
			found = append(found, &p)
		case p.PID > 0:
			os.Remove(b.file("", entry.Name()))
		case age < 25*time.Hour:
			found = append(found, &p)
		}
	}
	return found
}
