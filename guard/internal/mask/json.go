package mask

import (
	"bytes"
	"encoding/json"
	"strings"
)

// AddressesInJSON is [mask.Addresses] for a JSON text.
func AddressesInJSON(text json.RawMessage) json.RawMessage {
	if !bytes.Contains(text, []byte("://")) {
		return text
	}
	return RewriteJSON(text, Addresses)
}

// RewriteJSON passes each string and number through rewrite. One that it changes becomes a string.
func RewriteJSON(text json.RawMessage, rewrite func(string) string) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var out []byte
	for done := int64(0); ; done = decoder.InputOffset() {
		token, err := decoder.Token()
		raw := string(text[done:decoder.InputOffset()])
		if err != nil {
			return append(out, text[done:]...)
		}
		value, _ := token.(string)
		if number, ok := token.(json.Number); ok {
			value = number.String()
		}
		if changed := rewrite(value); changed != value {
			quoted, _ := json.Marshal(changed)
			raw = raw[:len(raw)-len(strings.TrimLeft(raw, ",: \t\r\n"))] + string(quoted)
		}
		out = append(out, raw...)
	}
}
