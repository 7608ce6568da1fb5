package bom

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/charmap"
)

func TestTheMarkDecides(t *testing.T) {
	for _, c := range []struct{ text, plain, latin string }{
		{"", "", ""},
		{"\xe9", "\xe9", "é"},
		{Mark, "", ""},
		{Mark + "é" + Mark, "é" + Mark, "é" + Mark},
		{"\xff\xfe\xe9\x00", "é", "é"},
		{"\xfe\xff\x00\xe9", "é", "é"},
		{"\xff\xfea\x00b", "a\uFFFD", "a\uFFFD"},
	} {
		stream := func() io.Reader { return iotest.OneByteReader(strings.NewReader(c.text)) }
		plain, err := io.ReadAll(NewReader(stream()))
		if got := Decode(c.text); got != c.plain || string(plain) != c.plain || err != nil {
			t.Errorf("%q gives %q, and as a stream %q, %v; want %q", c.text, got, plain, err, c.plain)
		}
		latin, err := io.ReadAll(NewCharsetReader(stream(), charmap.Windows1252))
		if got := DecodeCharset(c.text, charmap.Windows1252); got != c.latin || string(latin) != c.latin || err != nil {
			t.Errorf("%q in windows-1252 gives %q, and as a stream %q, %v; want %q", c.text, got, latin, err, c.latin)
		}
	}
}
