package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/stores"
)

// progress follows a run through its plan.
type progress struct {
	plan *Plan
	// stagesAt and effectsAt find the plan's items by their place.
	stagesAt  map[effect.Place][]int
	effectsAt map[effect.Place][]*Item
	entered   map[*Item]bool
	// current is the index of the stage last entered, and furthest the highest number of any.
	current, furthest int
	// announced are the stages that the person has agreed to go on to.
	announced []*Item
	branches  map[[2]string]bool
}

func newProgress(p *Plan) *progress {
	pr := &progress{
		plan: p, current: -1, stagesAt: map[effect.Place][]int{}, effectsAt: map[effect.Place][]*Item{},
		entered: map[*Item]bool{}, branches: map[[2]string]bool{},
	}
	for i, item := range p.stages {
		pr.stagesAt[item.Place] = append(pr.stagesAt[item.Place], i)
	}
	for _, item := range p.effects {
		pr.effectsAt[item.Place] = append(pr.effectsAt[item.Place], item)
	}
	pr.announced = p.stages[:min(1, len(p.stages))] // agreeing to the plan starts it
	return pr
}

// enter finds the stage that starts at place. So that no number of the plan goes missing
// between two steps, it tells of the branches that were passed by and of an effect outside any step.
func (g *Run) enter(place effect.Place, name string) *Item {
	g.mu.Lock()
	from := g.progress.furthest
	item := g.progress.enter(place, name)
	reached := g.plan.stages[from:g.progress.furthest]
	g.mu.Unlock()
	for _, stage := range reached {
		e := Event{Kind: EventStage, Text: stage.condition, Place: stage.Place, Number: stage.Number, Count: len(g.plan.stages)}
		switch {
		case !g.plan.stepped:
		case stage != item && stage.condition != "":
			e.Text, e.Status, e.Note = effect.Brief(stage.Label), stores.StatusSkipped, "it runs only "+stage.condition
			g.emit(e)
		case stage == item && stage.Kind == effect.NodeEffect:
			g.emit(e)
		}
	}
	return item
}

// enter returns the next stage at place, unless a loop goes round.
func (pr *progress) enter(place effect.Place, name string) *Item {
	stages, candidates := pr.plan.stages, pr.stagesAt[place]
	if len(candidates) == 0 {
		return nil
	}
	at, _ := slices.BinarySearch(candidates, pr.current+1)
	if named := slices.IndexFunc(candidates, func(i int) bool { return stages[i].Label == name && !pr.entered[stages[i]] }); name != "" && named >= 0 {
		at = named
	}
	pr.current = candidates[min(at, len(candidates)-1)]
	pr.entered[stages[pr.current]], pr.furthest = true, max(pr.furthest, pr.current+1)
	return stages[pr.current]
}

func (pr *progress) cleared(item *Item) bool { return slices.Contains(pr.announced, item) }

// announce returns the stage that is expected after item, if any.
func (pr *progress) announce(item *Item) *Item {
	pr.announced = nil
	if item == nil {
		return nil
	}
	rest := pr.plan.stages[slices.Index(pr.plan.stages, item)+1:]
	if next := slices.IndexFunc(rest, func(other *Item) bool { return !item.excludes(other) }); next >= 0 {
		pr.announced = append(pr.announced, rest[next])
	}
	if item.repeats && item.Kind == effect.NodeStep {
		pr.announced = append(pr.announced, item)
	}
	if pr.announced == nil {
		return nil
	}
	return pr.announced[0]
}

// excludes reports whether other is in the else of the branch that holds item.
func (item *Item) excludes(other *Item) bool {
	label, inBranch := strings.CutPrefix(item.condition, "if ")
	return inBranch && other.top == item.top && other.condition == "unless "+label
}

// showed reports whether the plan gave this very effect at place, but for the person's own inputs.
func (pr *progress) showed(place effect.Place, summary string) bool {
	return slices.ContainsFunc(pr.effectsAt[place], func(item *Item) bool {
		pieces := strings.Split(item.summary, "‹")
		return item.summary == summary || len(pieces) > 1 && !slices.ContainsFunc(pieces[1:], func(piece string) bool {
			label, _, _ := strings.Cut(piece, "›")
			name, input := strings.CutPrefix(label, "inputs.")
			return !input || !slices.ContainsFunc(pr.plan.Inputs, func(in Input) bool { return in.Name == name })
		})
	})
}

// pattern returns the plan's reading of the command that n comes from.
func (pr *progress) pattern(place effect.Place, n need) need {
	for _, item := range pr.effectsAt[place] {
		for _, planned := range item.ruling.needs {
			if planned.Kind == GrantCommand && (planned.Words[0].wild() || slices.Equal(planned.Words[0].Pieces, n.Words[0].Pieces)) {
				return planned
			}
		}
	}
	return need{}
}

// closeStages records the steps that never ran, and the plain branches that the script's way shows.
func (g *Run) closeStages(failure error) {
	pr := g.progress
	if failure == nil {
		g.inferBranches(g.plan.Steps)
	}
	skipped := map[effect.Place]bool{}
	for i, item := range g.plan.stages {
		if pr.entered[item] || skipped[item.Place] || g.reached[item.Place] || item.repeats && g.enteredAt(item.Place) {
			continue
		}
		skipped[item.Place] = true
		why := "not reached"
		if failure != nil && i > pr.current {
			why = "the run ended before it"
		} else if item.condition != "" {
			why = "it runs only " + item.condition
		}
		record := stores.Record{Kind: stores.KindStep, Step: item.Label, Place: item.Place.String(), Status: stores.StatusSkipped}
		record.Detail = Detail{Note: why}.encode()
		if g.append(record, false) != nil {
			return
		}
	}
}

func (g *Run) enteredAt(place effect.Place) bool {
	return slices.ContainsFunc(g.progress.stagesAt[place], func(i int) bool { return g.progress.entered[g.plan.stages[i]] })
}

// inferBranches records each branch without a `when` by whether anything in it ran.
func (g *Run) inferBranches(items []*Item) {
	for _, item := range items {
		taken, other := g.anyRan(item.Children), g.anyRan(item.Else)
		branches := g.progress.branches
		told := branches[[2]string{item.Label, stores.StatusSuccess}] || branches[[2]string{item.Label, stores.StatusSkipped}]
		if undo := item.inStep && item.Label == "undo"; item.Kind == effect.NodeBranch && !told && !undo && (taken || other || certain(item.Children)) {
			if g.branch(item.Label, item.Place, taken) != nil {
				return
			}
		}
		if taken {
			g.inferBranches(item.Children)
		}
		if other {
			g.inferBranches(item.Else)
		}
	}
}

func (g *Run) anyRan(items []*Item) bool {
	return slices.ContainsFunc(items, func(item *Item) bool {
		ran := g.progress.entered[item] || item.inStep && item.Kind == effect.NodeEffect && g.reached[item.Place]
		return cmp.Or(ran, g.anyRan(item.Children), g.anyRan(item.Else))
	})
}

// certain reports whether one of the items would have left a trace, had they run.
func certain(items []*Item) bool {
	return slices.ContainsFunc(items, func(item *Item) bool {
		return item.Kind == effect.NodeEffect || item.Kind == effect.NodeStep && !item.inStep
	})
}
