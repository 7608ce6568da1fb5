package alert

import (
	"fmt"
	"slices"

	"github.com/workflow-automator/wfa/workflows/internal/timetable"
)

// maxListed is how many failed events a message names.
const maxListed = 20

// listFailed names the latest of the events that no later success makes up for, each with its command.
func listFailed(events []*timetable.Failed) string {
	if len(events) == 0 {
		return ""
	}
	text, earlier := "\nThese events have failed, and wait until you run them again:", max(len(events)-maxListed, 0)
	for _, f := range events[earlier:] {
		text += "\n- " + f.Name() + ": " + f.Command()
	}
	if earlier > 0 {
		text += fmt.Sprintf("\n- and %d earlier ones: wfa pending", earlier)
	}
	if len(events) > 1 {
		text += "\nRun them all with: wfa retry " + events[0].Workflow
	}
	return text
}

// gather has one message stand for all the events that fail while alerts are held back.
func (state *alertState) gather(msg *message) {
	msg.Events = true
	state.Outbox = slices.DeleteFunc(state.Outbox, func(old *message) bool { return old.Held && old.Events })
}

// fillIn words a message that has gathered events, and reports whether any of them still waits.
func (sd *Sender) fillIn(msg *message, path string) bool {
	events, err := sd.Timetables.Failed(path)
	if len(events) > 0 {
		last := events[len(events)-1]
		msg.Title, msg.Run, msg.Text = last.Workflow+" has failed events", last.Run(), last.Request().Reason+listFailed(events)
	}
	return len(events) > 0 || err != nil
}
