package mask

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// partsOf returns the values that a secret stands for, itself first, and its
// telling lines. A document, such as a key file in JSON, also gives the members
// that look secret, and never its punctuation or keys.
func partsOf(secret string) (values, lines []string) {
	trimmed := strings.TrimSpace(secret)
	values = slices.Compact([]string{trimmed, secret})
	var document any
	if strings.ContainsAny(trimmed[:1], "{[") && json.Unmarshal([]byte(trimmed), &document) == nil {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(trimmed)) == nil {
			lines = append(lines, compact.String())
		}
		for _, member := range secretMembers(nil, "", document) {
			values = append(values, member)
			lines = append(lines, tellingLines(member)...)
		}
		return values, lines
	}
	return values, tellingLines(trimmed)
}

func secretMembers(found []string, key string, value any) []string {
	switch value := value.(type) {
	case string:
		if looksSecret(key, strings.TrimSpace(value)) {
			found = append(found, strings.TrimSpace(value))
		}
	case []any:
		for _, item := range value {
			found = secretMembers(found, key, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) { // a Recipe counts the patterns
			found = secretMembers(found, key, value[key])
		}
	}
	return found
}

// tellingLines returns the lines of a text of several that are more than
// structure, and the values of its settings that look secret.
func tellingLines(text string) []string {
	if !strings.Contains(text, "\n") {
		return nil
	}
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) < MinLength || !strings.ContainsFunc(line, wordy) {
			continue
		}
		heading := strings.ContainsAny(line[len(line)-1:], ":{[") || line[0] == '[' && line[len(line)-1] == ']'
		if heading && !looksSecret("", line) {
			continue
		}
		lines = append(lines, line)
		if i := strings.IndexAny(line, "=:"); i > 0 {
			if value := strings.Trim(line[i+1:], " \t\"',"); looksSecret(strings.TrimSpace(line[:i]), value) {
				lines = append(lines, value)
			}
		}
	}
	return lines
}

// looksSecret tells a credential in a document from a setting such as "type": "service_account".
func looksSecret(key, value string) bool {
	if len(value) < MinLength {
		return false
	}
	named := slices.ContainsFunc([]string{"key", "secret", "token", "password", "passwd", "pass", "passphrase", "pwd", "pin", "auth"},
		func(ending string) bool { return strings.HasSuffix(strings.ToLower(key), ending) })
	mixed := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
	return named || len(value) >= 16 || mixed && len(value) >= 10
}

func wordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
