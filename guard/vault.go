package guard

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/internal/mask"
)

// vault holds the values of a run's secrets, and has each masked from the moment it is known.
type vault struct {
	gate *Gate
	mu   sync.Mutex
	// values is by name. wrapped has the values that the run has wrapped.
	values  map[string]string
	wrapped map[string]bool
	// scrubs counts the passes over the run's files, and cost is what the latest took. due is set while one is put off.
	scrubs int
	cost   time.Duration
	due    *time.Timer
}

// Lookup implements [effect.Keeper].
func (v *vault) Lookup(name string) (string, error) { return v.fetch(v.gate.alive, name) }

// Hide implements [effect.Keeper].
func (v *vault) Hide(value string) { v.gate.masker.Add(mask.Derived, value) }

func (v *vault) fetch(ctx context.Context, name string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, known := v.values[name]; known {
		return value, nil
	}
	if v.gate.mode == modeTest || v.gate.mode == ModeDry {
		return "https://secret.invalid/" + name, nil // it may be asked for as an address
	}
	value, read := v.gate.admission.secrets[name]
	var err error
	if !read {
		value, err = v.gate.guard.ReadSecret(ctx, name)
	}
	if err == nil {
		v.values[name] = value
		v.gate.hide(name, value)
	}
	return value, err
}

func (g *Gate) hide(name, value string) {
	if !g.masker.Add(name, value) {
		g.warn(fmt.Sprintf("secret %q is shorter than %d characters, so it cannot be masked in output", name, mask.MinLength), "")
	}
}
