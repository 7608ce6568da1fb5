package workflows

import (
	"cmp"
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/notify"
	"github.com/workflow-automator/wfa/workflows/internal/alert"
)

// Incident is a trouble with a workflow that has been told of and is not over.
type Incident = alert.Incident

// Ack acknowledges the alerts of a workflow, or for "" of all, which stops their
// escalation and reminders. It returns the incidents that it acknowledged.
func (e *Engine) Ack(fileOrName string) ([]Incident, error) {
	if err := e.parts.Guard.OutsideRun(); err != nil {
		return nil, err
	}
	if fileOrName == "" {
		return e.parts.Alerts.Ack("")
	}
	path, err := e.StoredAt(fileOrName)
	if err != nil {
		return nil, err
	}
	return e.parts.Alerts.Ack(path)
}

// TestChannel sends a message to a channel of the config, or for "" to the default one, and returns the channel's name.
func (e *Engine) TestChannel(ctx context.Context, channel string) (string, error) {
	if len(e.parts.Config.Channels) == 0 {
		return "", effect.Faultf(effect.KindUsage, "no channel is set up").Hintf("add one under [channels] in %s", e.parts.Folders.Config)
	}
	channel = cmp.Or(channel, notify.DefaultName)
	if err := e.parts.VetChannels(channel); err != nil {
		return "", err
	}
	name, _ := e.parts.Alerts.Channels.Resolve(channel) // it has been vetted
	return name, e.parts.Alerts.Send(ctx, "", "", notify.Message{Title: "wfa test", Text: "This is a test message from wfa.", To: []string{name}})
}
