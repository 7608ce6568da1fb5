package mask

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func tokenOf(seed uint64) (*Masker, string) {
	m := new(Masker)
	m.Seed(seed)
	m.Add("api", "hunter2secret99")
	text := "PORT=80\nAPI=hunter2secret99\n"
	m.ForScript("").Value(&text)
	return m, text
}

func TestATokenWithALetterReplacedIsNeverTakenForPlainText(t *testing.T) {
	for seed := range uint64(300) {
		m, text := tokenOf(seed)
		for _, letter := range []string{"q", "x", "z", "j"} {
			upper := strings.ToUpper(letter)
			for _, with := range []string{"y", "", "1", "a longer word", upper} {
				for _, pairs := range [][]string{{letter, with}, {upper, with}, {letter, with, upper, with}} {
					edited := strings.NewReplacer(pairs...).Replace(text)
					if _, err := m.Split(edited); edited != text && !errors.Is(err, ErrAltered) {
						t.Fatalf("seed %d, replacing %q: %q passes", seed, pairs, edited)
					}
				}
			}
		}
	}
}

func TestRandomTextIsNotTakenForAnEditedToken(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for seed := range uint64(10) {
		m, text := tokenOf(seed)
		if pieces, err := m.Split(base64.StdEncoding.EncodeToString(noise) + text); err != nil || len(pieces) != 3 {
			t.Errorf("seed %d: %d pieces, %v", seed, len(pieces), err)
		}
	}
}
