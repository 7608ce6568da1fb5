package workflows_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
	"github.com/workflow-automator/wfa/workflows"
)

var (
	replayCases = flag.Int("replay-cases", 120, "how many generated workflows to stop and resume")
	replaySeed  = flag.Uint64("replay-seed", 1, "the seed of the first of them")
)

// tangle writes a workflow in which the order of tasks decides everything: they share a counter, the
// random numbers and the state. Each change has a name that the script makes only once, and carries all three.
type tangle struct {
	*rand.Rand
	strings.Builder
	// weight is how often the code at hand may run.
	weight int
}

func (g *tangle) block(depth int) {
	for range 1 + g.IntN(3) {
		g.statement(depth)
	}
}

func (g *tangle) nested(depth, times int, before, after string) {
	g.weight *= times
	g.WriteString(before + "\n")
	g.block(depth + 1)
	g.WriteString(after + "\n")
	g.weight /= times
}

func (g *tangle) statement(depth int) {
	kinds := 12
	if depth >= 4 || g.weight > 12 {
		kinds = 6
	}
	switch n := 2 + g.IntN(3); g.IntN(kinds) {
	case 0, 1:
		g.WriteString("change()\n")
	case 2:
		fmt.Fprintf(g, "time.sleep(math.random(0, %d) .. 'ms')\n", n)
	case 3:
		g.WriteString("if caught > 0 and math.random() < 0.3 then error('flaky') end\n")
	case 4:
		g.WriteString("state.set('n', state.get('n', 0) + 1) state.unseen('seen', { math.random(5) })\n")
	case 5:
		g.WriteString("if math.random() < 0.5 then world.read() else state.set('now', state.get('now', 0) + 1, { now = true }) end\n")
	case 6, 7, 8:
		g.nested(depth, n, fmt.Sprintf("each(%d, %d, caught, function(caught)", n, 1+g.IntN(n)), "end)")
	case 9:
		g.nested(depth, 2, "try(step, 'retried', function() local caught = 1", "end, { retry = { max = 2, delay = '1ms' } })")
	case 10:
		g.nested(depth, 1, "try(step, 'timed', function() local caught = 1", fmt.Sprintf("end, { timeout = '%dms', retry = { max = %d, delay = '1ms' } })", n-1, g.IntN(2)))
	default:
		g.nested(depth, 1, "try(function() local caught = 1", "end)")
	}
}

func tangled(seed uint64) string {
	g := &tangle{Rand: rand.New(rand.NewPCG(seed, 0)), weight: 1}
	g.WriteString(`local count, caught, outcomes = 0, 0, {}
local function change() count = count + 1 world.change(count, math.random(1000) .. " " .. state.get("n", 0) .. " " .. #outcomes) end
local function try(...) outcomes[#outcomes + 1] = (pcall(...)) and "ok" or "failed" end
local function each(n, limit, caught, fn)
  local items = {} for i = 1, n do items[i] = i end
  parallel.map(items, function() fn(caught) end, { limit = limit })
end
`)
	g.nested(0, 3, "each(3, 3, caught, function(caught) change()", "end)")
	g.block(0)
	g.WriteString("change() world.read() return count\n")
	return g.String()
}

// world is what a generated workflow acts on. After a given number of effects it stops the run, in one of four ways.
type world struct {
	mu      sync.Mutex
	made    map[int]string
	twice   []string
	left    int
	stop    func() error
	stopped bool
	// refused is the last question that got a no.
	refused guard.Question
}

type changeArgs struct {
	Number int    `arg:"number"`
	Seen   string `arg:"seen"`
}

func (a changeArgs) Effect() (effect.Effect, error) {
	uses := []effect.Use{{Kind: "world", Name: effect.Plain("it")}}
	return effect.Effect{Call: "world.change", Changes: true, Uses: uses, Content: a.Seen, Caption: fmt.Sprint(a.Number)}, nil
}

type readArgs struct{}

func (readArgs) Effect() (effect.Effect, error) { return effect.Effect{Call: "world.read"}, nil }

func (w *world) act(ctx context.Context, d effect.Describer, do func()) (bool, error) {
	return guard.Do(ctx, d, func(context.Context, *guard.Handles) (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.left--; w.left == 0 {
			w.stopped = true
			if err := w.stop(); err != nil {
				return false, err
			}
		}
		do()
		return true, nil
	})
}

// Ask is a person who looks up whether a change in doubt was made, and says no to all else.
func (w *world) Ask(_ context.Context, q guard.Question) (guard.Answer, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(q.Effect, "world it: "))
	if q.Topic == guard.AskDoubt && w.made[number] != "" {
		return guard.Yes, nil
	}
	w.refused = q
	return guard.No, nil
}

func (w *world) module() luart.Module {
	return luart.Module{Name: "world", Funcs: []luart.Func{
		luart.Declare("change", luart.Doc{}, func(ctx context.Context, a changeArgs) (bool, error) {
			return w.act(ctx, a, func() {
				if before, made := w.made[a.Number]; made {
					w.twice = append(w.twice, fmt.Sprintf("change %d: %q, and then %q", a.Number, before, a.Seen))
				}
				w.made[a.Number] = a.Seen
			})
		}),
		luart.Declare("read", luart.Doc{}, func(ctx context.Context, a readArgs) (bool, error) { return w.act(ctx, a, func() {}) }),
	}}
}

// snapshot copies a folder at a moment when nothing in it changes.
func snapshot(t *testing.T, dir string) string {
	sizes := func(dir string) string {
		var all strings.Builder
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if info, _ := os.Stat(filepath.Join(dir, name)); err == nil && info != nil && !entry.IsDir() {
				fmt.Fprintln(&all, name, info.Size())
			}
			return nil
		})
		return all.String()
	}
	for {
		copied, before := t.TempDir(), sizes(dir)
		if os.CopyFS(copied, os.DirFS(dir)) == nil && sizes(dir) == before && sizes(copied) == before {
			return copied
		}
	}
}

// resumeTangle runs a generated workflow, and stops it up to three times. It returns whether a resume stopped to ask.
func resumeTangle(t *testing.T, seed uint64) (asked bool) {
	dir, w, random := t.TempDir(), &world{made: map[int]string{}}, rand.New(rand.NewPCG(seed, 1))
	script, home := tangled(seed), t.TempDir()
	open := func() *workflows.Engine {
		engine, err := workflows.Open(workflows.Options{Home: home, Dir: dir, Modules: []luart.Module{w.module()}})
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "job.lua"), []byte(script), 0o600)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { engine.Close() })
		return engine
	}
	engine := open()
	plan, err := engine.Plan("job.lua", nil)
	if err != nil {
		t.Fatal(err, "\n", script)
	}
	var run *workflows.Run
	var ways []string
	for stops := 1 + random.IntN(3); ; stops-- {
		ctx, cancel := context.WithCancel(t.Context())
		hung := time.AfterFunc(time.Minute, func() { panic(fmt.Sprint("seed ", seed, " hangs")) })
		w.left, w.stopped = min(stops, 1)*(1+random.IntN(12)), false
		way := []string{"cancel", "cancel soon", "fail", "kill"}[random.IntN(4)]
		var madeAtKill map[int]string
		pause := time.Duration(random.IntN(2000)) * time.Microsecond
		w.stop = func() error {
			switch way {
			case "cancel":
				cancel()
			case "cancel soon":
				time.AfterFunc(pause, cancel)
			case "kill": // the files as they are now are what a kill would leave
				home, madeAtKill = snapshot(t, home), maps.Clone(w.made)
				cancel()
			default:
				return effect.Faultf(effect.KindNetwork, "the world is away")
			}
			return nil
		}
		if ways = append(ways, way); run == nil {
			run, err = engine.Run(ctx, "job.lua", workflows.RunOptions{Seal: plan.Seal})
		} else {
			_, err = engine.Resume(ctx, run.ID, workflows.ResumeOptions{Approver: w})
		}
		hung.Stop()
		cancel()
		if madeAtKill != nil {
			engine, w.made = open(), madeAtKill
		}
		waits := err != nil && effect.AsFault(err, effect.KindScript).Kind == effect.KindDeclined
		switch {
		case w.twice != nil:
			t.Fatalf("seed %d, stopped by %q, repeated %q\n%s", seed, ways, w.twice, script)
		// Only a failure that is tried again can give the script another way to go.
		case waits && slices.Contains(ways[:len(ways)-1], "fail"):
			return true
		case err == nil:
			return false
		case waits || !w.stopped:
			t.Fatalf("seed %d, stopped by %q, ends with: %v\n%+v\n%s", seed, ways, err, w.refused, script)
		}
	}
}

func TestAResumeRepeatsNoChangeAndNeverHangs(t *testing.T) {
	var mu sync.Mutex
	asked := 0
	t.Run("seed", func(t *testing.T) {
		for i := range uint64(*replayCases) {
			t.Run(fmt.Sprint(*replaySeed+i), func(t *testing.T) {
				if t.Parallel(); resumeTangle(t, *replaySeed+i) {
					mu.Lock()
					defer mu.Unlock()
					asked++
				}
			})
		}
	})
	if t.Logf("%d of %d resumes stopped to ask", asked, *replayCases); asked > 1+*replayCases/20 {
		t.Error("that is too many")
	}
}
