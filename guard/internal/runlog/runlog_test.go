package runlog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

var note = regexp.MustCompile(`\[wfa: .* \((\d+) bytes\) left out here.*\]\n`)

// fill appends text in pieces of random size, and checks after each that the file is small and ends with that piece.
func fill(t *testing.T, text string) (*Cap, *os.File) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	c, random := new(Cap), rand.New(rand.NewPCG(1, 2))
	for text != "" {
		n := min(len(text), 1+random.IntN(1<<random.IntN(22)))
		if err := c.Append(file, MinLimit, []byte(text[:n])); err != nil {
			t.Fatal(err)
		}
		if kept := read(t, file); len(kept) > MinLimit || !strings.HasSuffix(kept, text[max(0, n-MinLimit/4):n]) {
			t.Fatalf("the file has %d bytes, or does not end with the last piece", len(kept))
		}
		text = text[n:]
	}
	return c, file
}

func read(t *testing.T, file *os.File) string {
	t.Helper()
	data, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOutputUpToTheLimitIsWhole(t *testing.T) {
	text := strings.Repeat("x", MinLimit)
	if _, file := fill(t, text); read(t, file) != text {
		t.Error("the file differs")
	}
}

func TestTheNoteAccountsForEveryByte(t *testing.T) {
	var lines bytes.Buffer
	for i := range 700_000 {
		fmt.Fprintln(&lines, "line", i)
	}
	for name, text := range map[string]string{"lines": lines.String(), "one line": strings.Repeat("a€😀", 1<<20)} {
		_, file := fill(t, text)
		kept := read(t, file)
		found := note.FindAllStringSubmatchIndex(kept, -1)
		if len(found) != 1 || !utf8.ValidString(kept) {
			t.Fatalf("%s: %d notes, or a character was cut", name, len(found))
		}
		head, tail := kept[:found[0][0]], kept[found[0][1]:]
		if name == "one line" {
			head = strings.TrimSuffix(head, "\n")
		} else if !strings.HasSuffix(head, "\n") || !strings.HasPrefix(tail, "line ") {
			t.Errorf("a line was cut")
		}
		dropped, _ := strconv.Atoi(kept[found[0][2]:found[0][3]])
		if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) || len(head)+dropped+len(tail) != len(text) || len(head) < MinLimit/5 {
			t.Errorf("%s: %d + %d + %d bytes do not make up the %d", name, len(head), dropped, len(tail), len(text))
		}
	}
}

func TestNoPartOfAValueOutlastsBlotting(t *testing.T) {
	const value = "QWERTYUIOPASDFGHJKLZVBNM1"
	c, file := fill(t, strings.Repeat(value+"-+", 200_000))
	blot := func(s string) string { return strings.ReplaceAll(s, value, strings.Repeat("x", len(value))) }
	if _, err := file.WriteAt([]byte(blot(read(t, file))), 0); err != nil {
		t.Fatal(err)
	}
	left := func() string { return strings.Trim(note.ReplaceAllString(read(t, file), ""), "x-+\n") }
	if left() == "" {
		t.Fatal("no cut fell within the value")
	}
	if err := c.BlotCuts(file, blot); err != nil || left() != "" {
		t.Errorf("%.60q is left: %v", left(), err)
	}
}
