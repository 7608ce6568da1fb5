package csv

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
)

// sought holds the columns that the option "types" names, by which the header is known.
type sought map[string]Type

// columnName is what a cell of the header calls its column.
func columnName(cell string) string { return strings.TrimSpace(strings.TrimPrefix(cell, bom.Mark)) }

// in returns the position of each sought name that a row has: as it is spelt or, with anyCase, in the one cell that has it in another letter case.
func (names sought) in(r record, anyCase bool) map[string]int {
	found := map[string]int{}
	for i, cell := range r.cells {
		if name := columnName(cell); names[name] != "" {
			found[name] = i
		}
	}
	if !anyCase || len(found) == len(names) {
		return found
	}
	others := map[string][]int{}
	for i, cell := range r.cells {
		if name := columnName(cell); names[name] == "" {
			others[strings.ToLower(name)] = append(others[strings.ToLower(name)], i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if _, exact := found[name]; !exact && len(others[strings.ToLower(name)]) == 1 {
			found[name] = others[strings.ToLower(name)][0]
			delete(others, strings.ToLower(name))
		}
	}
	return found
}

// header returns the layout that starts at the row with the most names, from a line on, and their number.
func (names sought) header(layouts []layout, from int) (layout, int) {
	if l, n := names.fullest(layouts, from, false); n == len(names) {
		return l, n
	}
	return names.fullest(layouts, from, true)
}

func (names sought) fullest(layouts []layout, from int, anyCase bool) (best layout, most int) {
	for _, l := range layouts {
		l, n := names.start(l, from, anyCase)
		if n > 0 && (n > most || n == most && cmp.Or(
			l.table[0].filled()-best.table[0].filled(), best.table[0].line-l.table[0].line, l.fitting()-best.fitting()) > 0) {
			best, most = l, n
		}
	}
	return best, most
}

// start is fullest for one layout. A title such as "Date;31.01.2026" may have a name too, so a
// fuller row takes the place of one that has no value below its names.
func (names sought) start(l layout, from int, anyCase bool) (best layout, most int) {
	overValues := false
	for i, row := range l.table {
		found := names.in(row, anyCase)
		if n := len(found); row.line < from || n == 0 || n < most || n == most && (overValues || row.filled() <= best.table[0].filled()) {
			continue
		}
		best, most, overValues = layout{separator: l.separator, table: l.table[i:]}, len(found), false
		for _, at := range found {
			overValues = overValues || len(best.table) > 1 && at < len(best.table[1].cells) && isValue(best.table[1].cells[at])
		}
	}
	return best, most
}

// skipped returns the layout whose header lies above a line, if the rows from that line on have none.
func (names sought) skipped(layouts []layout, line int) (layout, bool) {
	above, n := names.header(layouts, 0)
	_, below := names.header(layouts, line)
	return above, n == len(names) && below < n && above.table[len(above.table)-1].line >= line
}

func (names sought) first() string { return slices.Min(slices.Collect(maps.Keys(names))) }

// noColumn says that a name is not among the columns, which are those of a line unless it is 0.
func noColumn(name string, columns []string, line int) *effect.Fault {
	fault := effect.Faultf(effect.KindData, `there is no column %q, which option "types" names`, name)
	listed := strings.Join(columns[:min(len(columns), 30)], ", ")
	switch meant := effect.Suggest(name, columns); {
	case meant != "":
		return fault.Hintf("%s", meant)
	case len(columns) == 0:
		return fault.Hintf("there is no header: the text is empty, or skip passes over all of it")
	case line == 0:
		return fault.Hintf("the columns are: %s", listed)
	}
	return fault.Hintf("line %d has: %.400s; if the header is over %d rows further down, give skip, the number of lines above it", line, listed, maxTitles)
}
