package guard

// Quote writes a word as a person would type it in a shell, for the command of a hint.
func Quote(word string) string { return quote(word) }
