package timetable

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// AppearEvery is the longest time between two calls of [Store.Appear] by a live daemon.
const AppearEvery = 10 * time.Minute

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
func (ts *Store) Appear(pid int, environ []string) (leave func(), err error) {
	p := Presence{PID: pid, At: ts.Now()}
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		p.Variables = append(p.Variables, name)
	}
	data, _ := json.Marshal(p)
	file := ts.file("", presenceFile(pid))
	return func() { os.Remove(file) }, writeDurably(file, data)
}

// Scheduler returns a daemon that lives or else a tick of the last day, or nil.
func (ts *Store) Scheduler() *Presence {
	var found *Presence
	for _, found = range ts.Schedulers() {
		if found.PID > 0 {
			break
		}
	}
	return found
}

// Schedulers lists the live daemons, and the last tick if that was within a day.
func (ts *Store) Schedulers() (found []*Presence) {
	entries, _ := os.ReadDir(ts.file("")) // with no folder there is none
	for _, entry := range entries {
		var p Presence
		data, _ := os.ReadFile(ts.file("", entry.Name()))
		if json.Unmarshal(data, &p) != nil || entry.Name() != presenceFile(p.PID) {
			continue
		}
		switch age := ts.Now().Sub(p.At); {
		case p.PID > 0 && age < 2*AppearEvery && syscall.Kill(p.PID, 0) == nil:
			found = append(found, &p)
		case p.PID > 0:
			os.Remove(ts.file("", entry.Name()))
		case age < 25*time.Hour:
			found = append(found, &p)
		}
	}
	return found
}
