package toml

import "strings"

// nodeSize is what the parser takes for a value, in a list that it grows by doubling.
const nodeSize = 2 * 56

// parserMemory is about what the parser allocates for text. It holds all of
// one line's array or inline table at once, and cannot be stopped inside it.
func parserMemory(text string) int {
	most, nodes, depth := 0, 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"', '\'':
			i = endOfString(text, i)
		case '#':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
		case '[', '{':
			depth, nodes = depth+1, nodes+1
		case ']', '}':
			depth--
		case ',', '.', '=':
			nodes++
		case '\n':
			if depth <= 0 {
				most, nodes = max(most, nodes), 0
			}
		}
	}
	return max(most, nodes) * nodeSize
}

// endOfString returns the offset of the last quote of the string that starts at an offset.
func endOfString(text string, start int) int {
	quote := text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(text); i++ {
		if text[i] == '\\' && quote[0] == '"' {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			// One or two quotes may stand just before the three that close.
			return len(text) - len(strings.TrimLeft(text[i:], quote)) - 1
		}
	}
	return len(text)
}
