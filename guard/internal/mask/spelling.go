package mask

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
)

// A script may decode or encode the text around a token: it reads a token from JSON, and sends it in a form.
// The real bytes must then be spelt as they would be by now. So where escaping would change those bytes, the
// token carries a probe: a slash and, if JSON would have to escape one of them, a backslash. The probe starts out
// escaped as the bytes were, and its spelling later tells what has been done to it.
type spelling struct {
	// plain is the text with its escaping taken off, and probe the token's probe as it was made.
	plain, probe string
}

// escaping is one way to write text inside other text.
type escaping struct {
	encode func(string) string
	decode func(string) (string, error)
}

var (
	inJSON = escaping{
		func(s string) string {
			var quoted strings.Builder
			encoder := json.NewEncoder(&quoted)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(s) // a string always encodes
			return quoted.String()[1 : quoted.Len()-len("\"\n")]
		},
		func(s string) (plain string, err error) {
			err = json.Unmarshal([]byte(`"`+s+`"`), &plain)
			return plain, err
		},
	}
	// JSON need not escape a slash. A probe does, so that decoding it shows.
	inStrictJSON = escaping{func(s string) string { return strings.ReplaceAll(inJSON.encode(s), "/", `\/`) }, inJSON.decode}
	inURL        = escaping{func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }, url.QueryUnescape}
	inMarkup     = escaping{
		func(s string) string { return strings.ReplaceAll(html.EscapeString(s), "/", "&#47;") },
		func(s string) (string, error) { return html.UnescapeString(s), nil },
	}
	unescaped = escaping{encode: func(s string) string { return s }}
)

// spellingOf takes off as many layers of escaping as leave a form of a secret. The caller holds the masker's lock.
func (m *Masker) spellingOf(text string) spelling {
	for _, e := range []escaping{inStrictJSON, inURL, inMarkup} {
		plain, err := e.decode(text)
		if err != nil || len(plain) >= len(text) || plain == "" {
			continue
		}
		if found, _ := m.index.longest(plain, 0); found.end == len(plain) {
			inner := m.spellingOf(plain)
			return spelling{inner.plain, e.encode(inner.probe)}
		}
	}
	return spelling{text, probeFor(text)}
}

func probeFor(plain string) string {
	switch {
	case strings.ContainsFunc(plain, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }):
		return `/\`
	case inURL.encode(plain) != plain:
		return "/"
	}
	return ""
}

// respell returns the bytes for a token whose probe now reads as given, or "" if that is no known spelling.
func (s spelling) respell(text, probe string) string {
	if probe == s.probe || text == "" {
		return text
	}
	for _, outer := range []escaping{unescaped, inJSON, inURL} {
		for _, inner := range []escaping{unescaped, inJSON, inURL, inStrictJSON} {
			if strings.EqualFold(outer.encode(inner.encode(probeFor(s.plain))), probe) {
				return outer.encode(inner.encode(s.plain))
			}
		}
	}
	return ""
}
