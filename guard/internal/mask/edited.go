package mask

import "strings"

// A script that replaces or removes a letter throughout a text may leave no piece of a token whole. The token's
// other letters are then still there, in their order. remnants knows those, for every way to take out one or two letters.
type remnants map[remnantKey][]string

type remnantKey struct {
	// without has the letters that were taken out, in lower case.
	without string
	start   [remnantStart]byte
}

const (
	// remnantStart letters find a remnant. A shorter one could be chance.
	remnantStart = 9
	// A remnant lies within looseSpan bytes or, if two letters are gone and so it is short, within tightSpan.
	looseSpan, tightSpan = 1024, 64
)

var takenOut = []string{"q", "x", "z", "j", "qx", "qz", "qj", "xz", "xj", "zj"}

func (r remnants) add(letters string) {
	for _, without := range takenOut {
		left := strings.Map(func(c rune) rune {
			if strings.ContainsRune(without, c|0x20) {
				return -1
			}
			return c
		}, letters)
		if len(left) >= remnantStart {
			key := remnantKey{without, [remnantStart]byte([]byte(left))}
			r[key] = append(r[key], left)
		}
	}
}

// edited reports whether s holds a token in which one or two letters were replaced or removed.
func (t *tokens) edited(s string) bool {
	var rare []int
	for at := range len(s) {
		if tokenLetter(s[at]) {
			rare = append(rare, at)
		}
	}
	if len(rare) < remnantStart {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var letters []byte
	var places []int
	for _, without := range takenOut {
		letters, places = letters[:0], places[:0]
		for _, at := range rare {
			if c := s[at] | 0x20; c != without[0] && c != without[len(without)-1] {
				letters, places = append(letters, s[at]), append(places, at)
			}
		}
		span := looseSpan
		if len(without) > 1 {
			span = tightSpan
		}
		for i := 0; i+remnantStart <= len(letters); i++ {
			if places[i+remnantStart-1]-places[i] >= span {
				continue
			}
			for _, left := range t.remnants[remnantKey{without, [remnantStart]byte(letters[i:])}] {
				if end := i + len(left); end <= len(letters) && string(letters[i:end]) == left && places[end-1]-places[i] < span {
					return true
				}
			}
		}
	}
	return false
}
