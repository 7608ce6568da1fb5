package notify

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
)

// route leads to one channel. The name that is granted differs from the channel's own for the default.
type route struct {
	granted, name string
	channel       Channel
}

// parcel is what one pass sends: a part of the text, files, or both.
type parcel struct {
	Message
	// label tells it from the message's other parcels.
	label string
	// check lists the files that must be readable before it is sent.
	check []string
}

func (r route) deliver(ctx context.Context, m Message) error {
	svc, err := r.channel.service()
	if err != nil {
		return blame(r.name, err)
	}
	if svc.maxFile == 0 && len(m.Attach) > 0 {
		runner.Say(ctx, fmt.Sprintf("channel %s carries no files, so it gets the message without %s", r.name, fileNames(m.Attach)))
		m.Text, m.Attach = m.Text+notAttached(m.Attach), nil
	}
	for i, p := range svc.pack(m) {
		if i > 0 {
			err = runner.Sleep(ctx, svc.pace)
		}
		if err == nil {
			err = r.pass(ctx, svc, p, m.Text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pack lists the parcels of a message. The first checks all files, so that a missing one sends nothing.
func (svc service) pack(m Message) []parcel {
	if !svc.titles {
		m.Text, m.Title = m.titled(), ""
	}
	texts := svc.limit.split(m.Text)
	parcels := make([]parcel, len(texts))
	for i, text := range texts {
		parcels[i].Message, parcels[i].Text = m, text
		if len(texts) > 1 {
			parcels[i].label = fmt.Sprintf("part %d of %d", i+1, len(texts))
		}
		if svc.sendFile != nil {
			parcels[i].Attach = nil
		}
	}
	parcels[0].check = m.Attach
	for _, path := range m.Attach {
		if svc.sendFile != nil {
			file := Message{Urgency: m.Urgency, Attach: []string{path}}
			parcels = append(parcels, parcel{file, "file " + filepath.Base(path), file.Attach})
		}
	}
	return parcels
}

func (r route) pass(ctx context.Context, svc service, p parcel, whole string) error {
	e := describe(plainTexts([]string{r.granted}), plainTexts(p.check), whole)
	e.Payload = []effect.Text{effect.Plain(p.titled())}
	if len(p.Attach) > 0 {
		e.Timeout = uploadTimeout
	}
	subject := r.name
	if p.label != "" {
		subject += ", " + p.label
	}
	_, err := guard.Do(ctx, described(e), func(ctx context.Context, h *guard.Handles) (receipt, error) {
		if err := r.perform(ctx, h, svc, p); err != nil {
			return receipt{}, blame(subject, err)
		}
		return receipt{"sent to " + subject}, nil
	})
	return err
}

func (r route) perform(ctx context.Context, h *guard.Handles, svc service, p parcel) error {
	if err := svc.checkFiles(h, p.check); err != nil {
		return err
	}
	files, err := readFiles(h, p.Attach, svc.maxFile)
	if err != nil {
		return err
	}
	l, err := connect(h, r.granted, r.channel)
	if err != nil {
		return err
	}
	if p.Text == "" {
		return svc.sendFile(ctx, l, p.Message, files[0])
	}
	l.enclosed = files
	return svc.send(ctx, l, p.Message)
}

// blame says which channel a fault is about.
func blame(channel string, err error) *effect.Fault {
	fault := effect.AsFault(err, effect.KindNetwork)
	fault.Message = "channel " + channel + ": " + fault.Message
	return fault
}
