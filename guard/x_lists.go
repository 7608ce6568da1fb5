package guard

import "slices"

// appendNew adds an item to a list that does not have it yet.
func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
