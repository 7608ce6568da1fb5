package guard

import (
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
	"github.com/workflow-automator/wfa/guard/internal/nested"
	"github.com/workflow-automator/wfa/stores"
)

// Settings are what the guard knows of the machine and the config file.
type Settings struct {
	// Environ is wfa's own environment, as from os.Environ.
	Environ []string
	// Protected lists wfa's own files and folders, which no workflow may touch.
	Protected []string
	// Folders hold those, and are protected too unless the workflow itself lies in them.
	Folders []string
	// SensitiveSites adds to the built-in list.
	SensitiveSites []string
	Secrets        map[string]SecretSource
	// Kinds are the registered kinds of resource.
	Kinds []effect.ResourceKind
	// Browser is the path of Chromium or Chrome, if the config gives one.
	Browser string
	// DashboardDir is a protected folder for the dashboard's token and ports, and DashboardURL its address for people elsewhere.
	DashboardDir, DashboardURL string
	// TTL is how long an approval lasts unless the person says otherwise.
	TTL time.Duration
	// RequestTTL is how long a request waits for a person, and UndoSize how many bytes of copies a run may keep.
	RequestTTL time.Duration
	UndoSize   int64
	// MaxOutput is how many bytes of its output a run keeps, or 0 for the default.
	MaxOutput int64
	// Dedicated is set if this process makes one run at a time, and may be killed when that outlives its limit.
	Dedicated bool
	// Stopping, unless it is nil, is called when a run is out of time or has been cancelled.
	Stopping func()
	// NoSeals turns off running and approving by a hash that was reviewed elsewhere.
	NoSeals bool
	Now     func() time.Time
}

// Guard applies the policy to the workflows of one store. It is safe for concurrent use.
type Guard struct {
	settings Settings
	store    *stores.Store
	actor    func() string
}

// New returns a guard that keeps its records in store.
func New(store *stores.Store, settings Settings) *Guard {
	return &Guard{settings: settings, store: store, actor: sync.OnceValue(currentUser)}
}

// Actor names the account that wfa runs as, for the audit.
func (g *Guard) Actor() string { return g.actor() }

func currentUser() string {
	if u, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

// Getenv reads a variable of wfa's own environment.
func (s Settings) Getenv(name string) string { return s.env().Get(name) }

func (s Settings) env() environ.Vars { return s.Environ }

// Home is the user's home folder.
func (g *Guard) Home() string { return g.settings.Getenv("HOME") }

// OutsideRun refuses when a workflow started this process, directly or not.
func (g *Guard) OutsideRun() error {
	if !nested.InRun(g.settings.env()) {
		return nil
	}
	return effect.Faultf(effect.KindRefused, "a workflow cannot approve: this was started from within a run").
		Hintf("run it yourself, from a terminal of your own")
}
