package effect

import "strings"

const ellipsis = "…"

// Shorten cuts text to at most so many characters. If it cuts, the last of them is "…".
// Mask secrets first, because a part of a secret is no longer recognised.
func Shorten(text string, most int) string {
	count, cut := 0, 0
	for at := range text {
		if count++; count == most {
			cut = at
		} else if count > most {
			return text[:cut] + ellipsis
		}
	}
	return text
}

// ShortenBytes is [Shorten] for a limit in bytes. It never cuts a character in two.
func ShortenBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:max(most-len(ellipsis), 0)], "") + ellipsis
}
