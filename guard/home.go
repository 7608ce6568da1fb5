package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// homeWord is a word of a planned command that starts with "~/", as far as the source fixes it.
type homeWord struct {
	index  int
	prefix string
}

// expandPlanned is [rules.Scope.ExpandHome] for the plan, where all known text is the source's. It notes the words in item.
func (j *judge) expandPlanned(item *Item, e effect.Effect) effect.Effect {
	if e.Command != nil {
		e.Command = j.scope.ExpandHome(e.Command, func(index int, text effect.Text) bool {
			item.homeWords = append(item.homeWords, homeWord{index, text.Prefix()})
			return true
		})
	}
	return e
}

// expandHome does the same for a call. A word counts as written if the plan saw it there, or the interpreter says so.
func (c *call) expandHome(ctx context.Context) {
	g := c.gate
	if c.Command == nil {
		return
	}
	c.Command = g.judge.scope.ExpandHome(c.Command, func(index int, text effect.Text) bool {
		planned := func(w homeWord) bool { return w.index == index && strings.HasPrefix(text.Prefix(), w.prefix) }
		return g.options.Written != nil && g.options.Written(ctx, text.Prefix()) ||
			slices.ContainsFunc(g.progress.effectsAt[c.place], func(item *Item) bool { return slices.ContainsFunc(item.homeWords, planned) })
	})
}

// atHome returns a granted word with the home folder in place of a leading "~/", as a list of words would have it.
func (w Word) atHome(home string) Word {
	if rest, ok := strings.CutPrefix(w.Pieces[0], "~/"); ok && home != "" {
		w.Pieces, w.Expands = append([]string{home + "/" + rest}, w.Pieces[1:]...), false
	}
	return w
}
