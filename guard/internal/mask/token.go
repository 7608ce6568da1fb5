package mask

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// People and records see a secret as "[secret NAME]". A script gets a token in its place, such as
// "qZxJzQjXqJxZjQzXJqZxQjXz". A token is one word, so it survives being split, quoted and encoded like the text around
// it. Its letters are rare ones, so that edits of digits and words leave it alone, and a piece of it can be recognised.
// They come from the run's seed, so no text from outside passes for a token. They tell nothing of the secret's bytes.
//
// A token is two halves, with the probe that spelling.go describes between them.
const (
	halfLength = 12
	// pieceLength letters of a token in a row show that a token was altered.
	pieceLength = 7
	maxProbe    = 32
)

func tokenLetter(c byte) bool {
	return c|0x20 == 'q' || c|0x20 == 'x' || c|0x20 == 'z' || c|0x20 == 'j'
}

// lettersOf returns both halves of a token. No letter follows itself, and each half has both cases.
func lettersOf(seed uint64, number int) string {
	sum := sha256.Sum256(fmt.Append(nil, "mask ", seed, " ", number))
	letters, at := make([]byte, 2*halfLength), 0
	for i := range letters {
		at = (at + 1 + int(sum[i])%3) % 4
		if letters[i] = "qxzj"[at]; i%halfLength == 1 || i%halfLength > 1 && sum[i] >= 128 {
			letters[i] ^= 0x20
		}
	}
	return string(letters)
}

// ErrAltered reports a token that was cut, encoded or otherwise changed, so that its bytes cannot be put back.
var ErrAltered = errors.New("a mask was altered")

// Token stands for one stretch of masked text. Its exported fields let a later run of the same history know it again.
type Token struct {
	Number int
	// Name is the secret's. Silent marks the rest of a stretch whose start has shown that name already.
	Name   string
	Silent bool
	Recipe Recipe
	// Files are the real paths of the files that it was read from.
	Files []string

	// text is what was masked. It is "" for a recalled token whose secret is not known.
	text, letters string
	spelling      spelling
	recalled      bool
}

// tokens is the table of one run.
type tokens struct {
	// any is set once there is a token.
	any  atomic.Bool
	mu   sync.Mutex
	seed uint64
	// byStart has the tokens by their first half. pieces, remnants and encoded find what is left of an altered one.
	byStart  map[string]*Token
	pieces   map[string]bool
	remnants remnants
	encoded  *Masker
	byNumber map[int]*Token
	byText   map[tokenKey]*Token
	last     int
	unsaved  []*Token
}

type tokenKey struct {
	text   string
	silent bool
}

// Seed sets what the letters of tokens come from, unless some have been made.
func (m *Masker) Seed(seed uint64) {
	if m.tokens != nil && m.tokens.any.Load() {
		return
	}
	m.tokens = &tokens{seed: seed}
}

// HasTokens reports whether a script may hold a token.
func (m *Masker) HasTokens() bool { return m.tokens != nil && m.tokens.any.Load() }

func (t *tokens) put(token *Token) {
	if t.encoded == nil {
		t.encoded, t.byNumber, t.byText = new(Masker), map[int]*Token{}, map[tokenKey]*Token{}
		t.byStart, t.pieces, t.remnants = map[string]*Token{}, map[string]bool{}, remnants{}
	}
	token.letters = lettersOf(t.seed, token.Number)
	t.byStart[token.letters[:halfLength]] = token
	for i := range len(token.letters) - pieceLength + 1 {
		t.pieces[token.letters[i:i+pieceLength]] = true
	}
	t.remnants.add(token.letters)
	t.encoded.Add(altered, token.letters[:halfLength])
	t.byNumber[token.Number], t.last = token, max(t.last, token.Number)
	if token.text != "" {
		t.byText[tokenKey{token.text, token.Silent}] = token
	}
	t.any.Store(true)
}

// tokenFor returns the token for a match, less its first skip bytes. The caller holds the masker's lock.
func (m *Masker) tokenFor(name, match string, skip int, silent bool, file string) string {
	t := m.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	token := t.byText[tokenKey{match[skip:], silent}]
	fresh := token == nil
	if fresh {
		token = &Token{Number: t.last + 1, Name: name, Silent: silent, Recipe: recipeFor(m.values[name], match, skip), text: strings.Clone(match[skip:])}
		token.spelling = m.spellingOf(token.text)
		t.put(token)
	}
	if file != "" && !slices.Contains(token.Files, file) {
		token.Files, fresh = append(token.Files, file), true
	}
	if fresh {
		t.unsaved = append(t.unsaved, token)
	}
	return token.letters[:halfLength] + token.spelling.probe + token.letters[halfLength:]
}

// Unsaved returns the tokens that were made, or seen in another file, since the last call.
func (m *Masker) Unsaved() (list []Token) {
	if !m.HasTokens() {
		return nil
	}
	t := m.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, token := range t.unsaved {
		list = append(list, Token{Number: token.Number, Name: token.Name, Silent: token.Silent, Recipe: token.Recipe, Files: slices.Clone(token.Files)})
	}
	t.unsaved = nil
	return list
}

// Recall makes known a token of an earlier run with the same seed, and reports whether its secret is known yet.
func (m *Masker) Recall(token Token) (known bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.tokens.mu.Lock()
	defer m.tokens.mu.Unlock()
	token.recalled = true
	m.rebuild(&token)
	return m.values[token.Name] != ""
}

func (m *Masker) rebuild(token *Token) {
	if token.text = token.Recipe.apply(m.values[token.Name]); token.text != "" {
		token.spelling = m.spellingOf(token.text)
	}
	m.tokens.put(token)
}

// rebuildAll finds the text of the recalled tokens of a secret that has just become known. The caller holds the masker's lock.
func (m *Masker) rebuildAll(name string) {
	if !m.HasTokens() {
		return
	}
	m.tokens.mu.Lock()
	defer m.tokens.mu.Unlock()
	for _, token := range m.tokens.byNumber {
		if token.Name == name && token.text == "" {
			m.rebuild(token)
		}
	}
}

// Piece is a stretch of a script's text. With Name set, it stands for a token.
type Piece struct {
	// Text has the real bytes, in the spelling that the script has given them. It is "" if they cannot be told.
	Text string
	// Name is the secret's, Masked the bytes as they were when they were masked, and Files where they were read.
	Name, Masked string
	Files        []string
	// Recalled marks the token of an earlier run.
	Recalled, silent bool
}

// Split returns the pieces of s, or nil if it holds no token.
func (m *Masker) Split(s string) ([]Piece, error) {
	pieces := m.split(s)
	for _, p := range pieces {
		if p.Name == "" && (m.tokens.showAltered(p.Text) != p.Text || m.tokens.edited(p.Text)) {
			return nil, ErrAltered
		}
	}
	if len(pieces) == 1 {
		return nil, nil
	}
	return pieces, nil
}

// split returns plain text and tokens by turns, or nothing if no token has been made.
func (m *Masker) split(s string) (pieces []Piece) {
	if !m.HasTokens() {
		return nil
	}
	t := m.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	done := 0
	for at, run := 0, 0; at < len(s); at++ {
		if run++; !tokenLetter(s[at]) {
			run = 0
		}
		if run < halfLength {
			continue
		}
		start, token := at+1-halfLength, t.byStart[s[at+1-halfLength:at+1]]
		if token == nil {
			continue
		}
		if probe, _, whole := strings.Cut(s[at+1:min(len(s), at+1+maxProbe+halfLength)], token.letters[halfLength:]); whole {
			pieces = append(pieces, Piece{Text: s[done:start]}, Piece{
				Text: token.spelling.respell(token.text, probe), Name: token.Name, Masked: token.text, Files: token.Files, Recalled: token.recalled, silent: token.Silent,
			})
			at, run = at+len(probe)+halfLength, 0
			done = at + 1
		}
	}
	return append(pieces, Piece{Text: s[done:]})
}

// altered is the name that people see for what is left of a token.
const altered = "mask"

// showAltered returns s, which holds no whole token, with a mask in place of any remains of one.
func (t *tokens) showAltered(s string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var b strings.Builder
	done := 0
	for at, run := 0, 0; at < len(s); at++ {
		if run++; !tokenLetter(s[at]) {
			run = 0
		}
		if run >= pieceLength && t.pieces[s[at+1-pieceLength:at+1]] {
			b.WriteString(s[done:at+1-run] + shownAs(altered))
			for at+1 < len(s) && tokenLetter(s[at+1]) {
				at++
			}
			done = at + 1
		}
	}
	if done > 0 {
		s = b.String() + s[done:]
	}
	return t.encoded.String(s)
}

// Show returns s with each token as people see it.
func (m *Masker) Show(s string) string {
	pieces := m.split(s)
	if pieces == nil {
		return s
	} else if len(pieces) == 1 {
		return m.tokens.showAltered(s)
	}
	var b strings.Builder
	for _, p := range pieces {
		if p.Name == "" {
			b.WriteString(m.tokens.showAltered(p.Text))
		} else if !p.silent {
			b.WriteString(shownAs(p.Name))
		}
	}
	return b.String()
}
