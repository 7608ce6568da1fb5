// Package typo tells a mistyped field name from that of an optional field which
// no row happens to have. It imports nothing of wfa.
package typo

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Of returns the first of the names that was very likely meant, or "". It is
// strict, since a wrong guess fails a run: tax is no typo of day, nor line2 of line1.
func Of(name string, names []string) string {
	for _, other := range names {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
		if distance == 0 || len(name) > 4 && !strings.ContainsAny(name+other, "0123456789") &&
			(distance == 1 || distance == 2 && letters(name) == letters(other)) {
			return other
		}
	}
	return ""
}

// letters is the same for names that differ by a swap.
func letters(name string) string { return string(slices.Sorted(slices.Values([]rune(name)))) }
