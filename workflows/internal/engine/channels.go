package engine

import (
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/workflow"
)

// VetRoutes refuses a header that names a channel which the config lacks.
func (parts *Parts) VetRoutes(h workflow.Header) error {
	if err := parts.VetChannels(h.Notify.Channels()...); err != nil {
		return h.At("notify", effect.AsFault(err, effect.KindSyntax))
	}
	return nil
}

// VetChannels refuses a name that is no channel, unless the config has none at all.
func (parts *Parts) VetChannels(names ...string) error {
	for _, name := range names {
		if _, err := parts.Alerts.Channels.Lookup(name); err != nil && name != "" {
			return err
		}
	}
	return nil
}
