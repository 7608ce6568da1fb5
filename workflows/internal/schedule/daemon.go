package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	// glance is how often the wall clock and the stamps are read. Timers stand still while a machine sleeps.
	glance = 1500 * time.Millisecond
	// choresEvery is the longest time between two rounds of chores.
	choresEvery = 10 * time.Minute
)

// Daemon starts the jobs of all timetables when they are due.
type Daemon struct {
	Board   *Board
	MaxJobs int
	// PID is that of its [Presence].
	PID int
	// Listen is the address for webhooks, which is opened once there is one.
	Listen  string
	MaxBody int64
	// Job runs the job of a workflow that has waited longest by upTo, if there is one.
	Job func(path string, upTo time.Time) error
	// Tell passes on news of a timetable.
	Tell func(t *Timetable, news []News)
	// Chores does what is not a job, and says when it next has to.
	Chores func(ctx context.Context) (next time.Time)
	// Log gets a line about the daemon itself.
	Log func(line string)

	watched map[string]*watch
	busy    map[string]bool
	done    chan finished
	work    sync.WaitGroup
	// calm is a time before which no timetable needs a look, or zero.
	calm time.Time
	// webhooks is nil in a tick. listened is the outcome of the last try to open their address.
	webhooks *hooks
	listened atomic.Pointer[error]
}

// Tick runs what is due now, and returns when all of that has ended.
func (d *Daemon) Tick(ctx context.Context) error {
	upTo := d.Board.Now()
	if _, err := d.load(); err != nil {
		return err
	}
	var failure error
	for {
		if ctx.Err() == nil {
			d.dispatch(upTo)
		}
		if len(d.busy) == 0 {
			break
		}
		f := <-d.done
		failure = cmp.Or(failure, f.err)
		d.finish(f)
	}
	d.work.Wait()
	d.Chores(ctx)
	return failure
}

// Run works until ctx ends, and then waits for the jobs under way.
func (d *Daemon) Run(ctx context.Context) error {
	events := make(chan string, 64)
	d.webhooks = &hooks{board: d.Board, maxBody: d.MaxBody, failed: d.complain, queued: func(path string) {
		select {
		case events <- path:
		default: // the next glance finds it
		}
	}}
	server := &http.Server{Handler: d.webhooks, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	glances := make(chan struct{}, 1)
	// The first heartbeat must know whether webhooks can be taken.
	startChores := sync.OnceFunc(func() { d.work.Go(func() { d.doChores(ctx, glances) }) })
	defer d.drain(server)

	stamp, wanted, listening, complaint := "none yet", false, false, ""
	timer := time.NewTimer(glance)
	for ctx.Err() == nil {
		if latest := d.Board.stamp(StampTimetables); latest != stamp {
			first := d.watched == nil
			all, err := d.load()
			if err != nil && first {
				return err
			} else if err == nil {
				stamp, wanted = latest, d.webhooks.serve(all)
				d.Log(fmt.Sprintf("watching the schedules of %d workflows", len(d.watched)))
			}
		}
		if wanted && !listening {
			// Another daemon may have the port, and leave it later.
			err := d.listen(server)
			d.listened.Store(&err)
			if listening = err == nil; err != nil && err.Error() != complaint {
				complaint = err.Error()
				d.complain(err)
			}
		}
		startChores()
		now := d.Board.Now()
		timer.Reset(min(glance, d.dispatch(now).Sub(d.Board.Now())))
		select {
		case <-ctx.Done():
		case <-timer.C:
			select {
			case glances <- struct{}{}:
			default:
			}
		case f := <-d.done:
			d.finish(f)
		case <-events:
		}
	}
	return nil
}

// CheckWebhook says why the calls of a webhook cannot be taken, or returns nil. It is for Chores.
func (d *Daemon) CheckWebhook(ctx context.Context, e *Entry) error {
	err := errors.New("no daemon is running to take its webhook")
	if listened := d.listened.Load(); listened != nil {
		if err = *listened; err == nil {
			return d.webhooks.secret(ctx, d.webhooks.served.Load(), e.Webhook.Secret()).err
		}
	} else if d.webhooks != nil { // the webhook is new, and the next glance opens the address
		return nil
	}
	if slices.ContainsFunc(d.Board.schedulers(), func(p *Presence) bool { return p.PID > 0 && p.PID != d.PID }) {
		return nil // another daemon may have the address
	}
	return err
}

func (d *Daemon) listen(server *http.Server) error {
	listener, err := net.Listen("tcp", d.Listen)
	if err != nil {
		return effect.Faultf(effect.KindUsage, "cannot take webhooks: %v; set daemon.listen in config.toml", err)
	}
	d.Log("taking webhooks at http://" + listener.Addr().String() + hookPrefix + "NAME")
	d.work.Go(func() { _ = server.Serve(listener) }) // it ends with Shutdown
	return nil
}

func (d *Daemon) drain(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
	if len(d.busy) > 0 {
		d.Log(fmt.Sprintf("waiting for the jobs under way (%d)", len(d.busy)))
	}
	for len(d.busy) > 0 {
		d.finish(<-d.done)
	}
	d.work.Wait()
}

// doChores works beside the jobs, so that a slow channel delays none. It glances when the
// daemon does, since waking is most of what an idle process costs.
func (d *Daemon) doChores(ctx context.Context, glances <-chan struct{}) {
	var stamp string
	var next time.Time
	for {
		if now, latest := d.Board.Now(), d.Board.stamp(StampAlerts); latest != stamp || !now.Before(next) {
			if stamp, next = latest, d.Chores(ctx); next.IsZero() || next.Sub(now) > choresEvery {
				next = now.Add(choresEvery)
			}
			next = next.Round(0) // by the wall clock
		}
		select {
		case <-ctx.Done():
			return
		case <-glances:
		}
	}
}

func (d *Daemon) complain(err error) {
	if err != nil {
		d.Log("error: " + err.Error())
	}
}
