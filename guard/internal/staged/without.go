package staged

import (
	"bytes"
	"encoding/json"
	"slices"
)

// without returns value, which was built on after, without the change from before to after. It takes back
// the fields of an object and the items added to a list. What was done to any other value cannot be told apart.
func without(value, before, after json.RawMessage) json.RawMessage {
	switch {
	case len(value) == 0 || len(after) == 0 || bytes.Equal(before, after):
		return value
	case value[0] == '{' && (after[0] == '{' || string(after) == "[]"): // Lua writes an empty table as a list
		return withoutFields(readObject(value), readObject(before), readObject(after))
	case value[0] == '[' && after[0] == '[':
		return withoutItems(value, before, after)
	}
	return value
}

// object keeps the order of its fields, which state.unseen relies on.
type object struct {
	names  []string
	fields map[string]json.RawMessage
}

// readObject takes anything but an object for an empty one. The texts are valid JSON.
func readObject(text json.RawMessage) object {
	o := object{fields: map[string]json.RawMessage{}}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return o
	}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var field json.RawMessage
		if decoder.Decode(&field) != nil {
			break
		}
		o.names, o.fields[name] = append(o.names, name), field
	}
	return o
}

func withoutFields(value, before, after object) json.RawMessage {
	for _, name := range before.names {
		if after.fields[name] == nil && value.fields[name] == nil {
			value.names = append(value.names, name)
		}
	}
	out := []byte{'{'}
	for _, name := range value.names {
		field := value.fields[name]
		if bytes.Equal(field, after.fields[name]) {
			field = before.fields[name]
		} else {
			field = without(field, before.fields[name], after.fields[name])
		}
		if field != nil {
			quoted, _ := json.Marshal(name)
			out = append(append(append(append(out, quoted...), ':'), field...), ',')
		}
	}
	return append(bytes.TrimSuffix(out, []byte{','}), '}')
}

// withoutItems takes out what was appended, if all three lists start alike.
func withoutItems(value, before, after json.RawMessage) json.RawMessage {
	var items, old, grown []json.RawMessage
	_, _, _ = json.Unmarshal(value, &items), json.Unmarshal(before, &old), json.Unmarshal(after, &grown) // what is no list stays empty
	if !startsWith(grown, old) || !startsWith(items, grown) {
		return value
	}
	out := []byte{'['}
	for _, item := range slices.Delete(items, len(old), len(grown)) {
		out = append(append(out, item...), ',')
	}
	return append(bytes.TrimSuffix(out, []byte{','}), ']')
}

func startsWith(list, start []json.RawMessage) bool {
	return len(start) <= len(list) && slices.EqualFunc(list[:len(start)], start, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}
