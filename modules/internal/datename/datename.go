// Package datename knows the English names of months and weekdays. A name may be in any
// letter case, and cut to three or more letters. The package imports nothing of wfa.
package datename

import (
	"strings"
	"time"
)

// Month returns the number of the month that word names, or 0.
func Month(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

// IsWeekday reports whether word names a day of the week.
func IsWeekday(word string) bool {
	for day := range time.Weekday(7) {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}
