package luart

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart/internal/jsonvalue"
)

// DecodeJSON reads one JSON value. The strings in it share their bytes with text.
func DecodeJSON(text string) (Value, error) { return jsonvalue.Decode(context.Background(), text) }

// DecodeJSONContext is [DecodeJSON] within the time and the memory that ctx has.
func DecodeJSONContext(ctx context.Context, text string) (Value, error) {
	return jsonvalue.Decode(ctx, text)
}

// EncodeJSON writes v as JSON: on one line or, with an indent, one member a line.
// The secrets in v stay handles in the result. Bytes that are not UTF-8 become U+FFFD.
func EncodeJSON(v Value, indent string) (effect.Text, error) {
	return jsonvalue.Encode(context.Background(), v, indent)
}

// EncodeJSONContext is [EncodeJSON] within the time and the memory that ctx has.
func EncodeJSONContext(ctx context.Context, v Value, indent string) (effect.Text, error) {
	return jsonvalue.Encode(ctx, v, indent)
}

// EscapedSize is about how many bytes s takes as a JSON string.
func EscapedSize(s string) int { return jsonvalue.EscapedSize(s) }
