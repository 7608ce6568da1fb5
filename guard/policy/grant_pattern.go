package policy

import (
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

// Word is one word of a granted command.
type Word struct {
	// Pieces is literal text, with a wildcard between every two pieces.
	Pieces []string `json:"pieces"`
	// Expands marks source text that the shell expands, which matches only itself.
	Expands bool `json:"expands,omitempty"`
	// Rest makes a wildcard stand for any number of words.
	Rest bool `json:"rest,omitempty"`
}

func wordOf(w rules.Word) Word {
	word := Word{Pieces: []string{""}, Expands: w.Expands, Rest: w.Text.IsRest()}
	for _, part := range w.Text.Parts() {
		if text := effect.FromParts(part); text.Known() {
			word.Pieces[len(word.Pieces)-1] += text.String()
		} else {
			word.Pieces = append(word.Pieces, "")
		}
	}
	return word
}

// Wild reports whether the word has a wildcard.
func (w Word) Wild() bool { return len(w.Pieces) > 1 }

// inexact reports whether the word can match another than itself.
func (w Word) inexact() bool { return w.Wild() || strings.HasPrefix(w.Pieces[0], "~/") }

// String writes the word as in a shell, with * for each wildcard.
func (w Word) String() string {
	if w.Expands {
		return strings.Join(w.Pieces, "*")
	}
	if w.Rest {
		return "*…"
	}
	if !w.Wild() {
		return Quote(w.Pieces[0])
	}
	shown := make([]string, len(w.Pieces))
	for i, piece := range w.Pieces {
		if piece != "" {
			shown[i] = Quote(piece)
		}
	}
	return strings.Join(shown, "*")
}

// commandGrant fills in the Value that shows a pattern.
func commandGrant(g Grant) Grant {
	shown := make([]string, len(g.Words))
	for i, w := range g.Words {
		shown[i] = w.String()
	}
	if g.Wide {
		shown = append(shown, "…")
	}
	if strings.HasSuffix(g.In, "/") {
		shown = append(shown, "(in "+Quote(g.In)+"…)")
	} else if g.In != "" {
		shown = append(shown, "(in "+Quote(g.In)+")")
	}
	g.Kind, g.Value = GrantCommand, strings.Join(shown, " ")
	return g
}

// in returns the grant of the same command in another folder.
func (g Grant) in(folder string) Grant {
	g.In = folder
	return commandGrant(g)
}

func commandCovers(g Grant, n Need) bool {
	if g.Pin != n.Pin || n.Indirect && !g.Indirect {
		return false
	}
	for i, asked := range n.Words {
		switch last := len(g.Words) - 1; {
		case i > last && !g.Words[last].Rest:
			return g.Wide
		case !g.Words[min(i, last)].matches(asked, n.roles[i]) && !g.Words[min(i, last)].atHome(n.home).matches(asked, n.roles[i]):
			return false
		}
	}
	short := len(g.Words) - len(n.Words)
	return short <= 0 || short == 1 && g.Words[len(n.Words)].Rest
}

// matches lets a wildcard stand for data only: never for an option, for code,
// for something that the shell would expand, or for a way out of a named folder.
func (w Word) matches(asked Word, role rules.Role) bool {
	if !w.Wild() || asked.Wild() {
		return w.Expands == asked.Expands && slices.Equal(w.Pieces, asked.Pieces)
	}
	if asked.Expands || w.Expands || role == rules.RoleCode {
		return false
	}
	first, last := w.Pieces[0], w.Pieces[len(w.Pieces)-1]
	rest, ok := strings.CutPrefix(asked.Pieces[0], first)
	if !ok || first == "" && strings.HasPrefix(rest, "-") {
		return false
	}
	if rest, ok = strings.CutSuffix(rest, last); !ok {
		return false
	}
	if strings.Contains(first, "/") && slices.Contains(strings.Split(rest, "/"), "..") {
		return false
	}
	for _, piece := range w.Pieces[1 : len(w.Pieces)-1] {
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
	}
	return true
}

// atHome returns a granted word with the home folder in place of a leading "~/", as a list of words would have it.
func (w Word) atHome(home string) Word {
	if rest, ok := strings.CutPrefix(w.Pieces[0], "~/"); ok && home != "" {
		w.Pieces, w.Expands = append([]string{home + "/" + rest}, w.Pieces[1:]...), false
	}
	return w
}
