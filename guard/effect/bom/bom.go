// Package bom reads text that may start with a byte order mark, as files saved on Windows often do.
// A mark says that the text is UTF-8 or UTF-16. The result is UTF-8 without the mark.
//
// It imports nothing of wfa, and every package may import it.
package bom

import (
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Mark is the byte order mark in UTF-8.
const Mark = "\uFEFF"

// Decode reads text by its mark. Text with no mark stays as it is, even if it is not UTF-8.
func Decode(text string) string {
	if !strings.HasPrefix(text, "\xff\xfe") && !strings.HasPrefix(text, "\xfe\xff") {
		return strings.TrimPrefix(text, Mark) // only UTF-16 needs a copy
	}
	return DecodeCharset(text, encoding.Nop)
}

// DecodeCharset is [Decode], except that text with no mark is read in the given character set.
func DecodeCharset(text string, charset encoding.Encoding) string {
	// A decoder does not fail. It puts U+FFFD for what it cannot read.
	text, _, _ = transform.String(unicode.BOMOverride(charset.NewDecoder()), text)
	return text
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader { return NewCharsetReader(r, encoding.Nop) }

// NewCharsetReader is [DecodeCharset] for a stream.
func NewCharsetReader(r io.Reader, charset encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(charset.NewDecoder()))
}
