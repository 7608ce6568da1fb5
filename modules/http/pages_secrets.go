package http

import (
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// standIn encloses the index of a secret, in a form that is valid anywhere in an address.
const standIn = "0wfa0secret0"

// secrets are those in the address of a listing. They let its links be worked on as plain text.
type secrets []effect.Part

func standInFor(i int) string { return standIn + strconv.Itoa(i) + standIn }

// hide writes an address with stand-ins.
func (s *secrets) hide(address effect.Text) string {
	var b strings.Builder
	for _, part := range address.Parts() {
		if part.Kind == effect.Hidden {
			part, *s = effect.Part{Text: standInFor(len(*s))}, append(*s, part)
		}
		b.WriteString(part.Text)
	}
	return b.String()
}

// restore is the inverse of hide.
func (s *secrets) restore(text string) effect.Text {
	var parts []effect.Part
	for i, piece := range strings.Split(text, standIn) {
		if n, err := strconv.ParseUint(piece, 10, 31); i%2 == 1 && err == nil && int(n) < len(*s) {
			parts = append(parts, (*s)[n])
		} else {
			parts = append(parts, effect.Part{Text: piece})
		}
	}
	return effect.FromParts(parts...)
}
