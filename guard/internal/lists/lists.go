// Package lists has what the guard needs of slices beyond the standard library.
package lists

import "slices"

// AppendNew adds an item to a list that does not have it yet.
func AppendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
