package effect

import (
	"strings"
	"testing"
)

func TestShorten(t *testing.T) {
	for _, c := range []struct {
		text              string
		most              int
		characters, bytes string
	}{
		{"abcde", 5, "abcde", "abcde"},
		{"abcdef", 5, "abcd…", "ab…"},
		{"ééééé", 6, "ééééé", "é…"},
		{"ééééé", 4, "ééé…", "…"},
		{"ab", 0, "…", "…"},
		{"", 0, "", ""},
	} {
		if got, inBytes := Shorten(c.text, c.most), ShortenBytes(c.text, c.most); got != c.characters || inBytes != c.bytes {
			t.Errorf("%q cut to %d is %q, and in bytes %q; want %q and %q", c.text, c.most, got, inBytes, c.characters, c.bytes)
		}
	}
	if got := Shorten(strings.Repeat("a", 3e6), 2e6); got != strings.Repeat("a", 2e6-1)+"…" {
		t.Errorf("a long text gives %.40q", got)
	}
}
