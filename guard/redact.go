package guard

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/mask"
)

// Mask hides every secret that the run knows.
func (g *Gate) Mask(s string) string { return g.masker.String(s) }

// forRecord is Mask, and also hides the passwords and tokens that are written in addresses.
func (g *Gate) forRecord(s string) string { return mask.Addresses(g.Mask(s)) }

func (g *Gate) maskFault(err error) *effect.Fault {
	fault := effect.AsFault(err, effect.KindScript)
	g.masker.Value(fault)
	fault.Message, fault.Source = mask.Addresses(fault.Message), mask.Addresses(fault.Source)
	fault.Details = slices.Clone(fault.Details)
	for i, line := range fault.Details {
		fault.Details[i] = mask.Addresses(line)
	}
	return fault
}

// maskJSON masks within the strings and numbers of a JSON text, so that it stays JSON.
func (g *Gate) maskJSON(text json.RawMessage) json.RawMessage {
	if !g.masker.Holds(string(text)) {
		return text
	}
	return rewriteJSON(text, g.Mask)
}

// withoutCredentials is [mask.Addresses] for a JSON text.
func withoutCredentials(text json.RawMessage) json.RawMessage {
	if !bytes.Contains(text, []byte("://")) {
		return text
	}
	return rewriteJSON(text, mask.Addresses)
}

// rewriteJSON passes each string and number through rewrite. One that it changes becomes a string.
func rewriteJSON(text json.RawMessage, rewrite func(string) string) json.RawMessage {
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
