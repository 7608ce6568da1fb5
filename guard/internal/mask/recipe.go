package mask

import "strings"

// Recipe says how a masked text is made from the value of its secret. It holds none of the secret's bytes.
type Recipe struct {
	// Form counts, from 1, the patterns of the secret. It is 0 if the text cannot be made again.
	Form int
	// Edits has one byte for each byte of the text: '=' takes that of the pattern, '^' takes it in the other
	// case, and any other stands for itself, which only a line break does. After its end all are '='.
	Edits string
	// Skip bytes at the start belong to another token.
	Skip int
}

func recipeFor(value, text string, skip int) (r Recipe) {
	if value == "" {
		return r
	}
	for i, p := range patternsOf(value) {
		if edits, ok := editsFrom(p.text, text); ok && (r.Form == 0 || len(edits) < len(r.Edits)) {
			r = Recipe{i + 1, edits, skip}
		}
	}
	return r
}

func editsFrom(pattern, text string) (string, bool) {
	var edits []byte
	for _, c := range []byte(text) {
		switch {
		case pattern != "" && c == pattern[0]:
			edits, pattern = append(edits, '='), pattern[1:]
		case pattern != "" && fold(c) == fold(pattern[0]):
			edits, pattern = append(edits, '^'), pattern[1:]
		case c == '\r' || c == '\n':
			edits = append(edits, c)
		default:
			return "", false
		}
	}
	return strings.TrimRight(string(edits), "="), pattern == ""
}

// apply returns the text, or "" if the recipe does not fit the value.
func (r Recipe) apply(value string) string {
	if value == "" || r.Form == 0 {
		return ""
	}
	patterns := patternsOf(value)
	if r.Form > len(patterns) {
		return ""
	}
	var text []byte
	pattern := patterns[r.Form-1].text
	for _, edit := range []byte(r.Edits) {
		switch {
		case edit != '=' && edit != '^':
			text = append(text, edit)
		case pattern == "":
			return ""
		case edit == '=':
			text, pattern = append(text, pattern[0]), pattern[1:]
		default:
			text, pattern = append(text, pattern[0]^0x20), pattern[1:]
		}
	}
	text = append(text, pattern...)
	return string(text[min(r.Skip, len(text)):])
}
