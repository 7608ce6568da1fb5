package mask

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// People and records see a secret as "[secret NAME]". A script gets a token in its place, such as
// "wfa3kq7vx2mbn4ryt51z". A token is one word, so it survives being split, quoted and encoded like the text around it.
// It holds a nonce of the run, so no text from outside passes for one. It tells nothing of the secret's bytes.
//
// A token is the prefix, a number, the probe that spelling.go describes, and tokenEnd.
const (
	tokenEnd = "z"
	// nonceLength characters follow "wfa" in the prefix. The first headLength of the prefix identify a token that was altered.
	nonceLength, headLength = 15, 10
	maxProbe                = 32
)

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
	text     string
	spelling spelling
	recalled bool
}

// tokens is the table of one run.
type tokens struct {
	// any is set once there is a token.
	any    atomic.Bool
	mu     sync.Mutex
	prefix string
	// altered finds the start of a token in the forms in which a secret is found.
	altered  *Masker
	byNumber map[int]*Token
	byText   map[tokenKey]*Token
	last     int
	unsaved  []*Token
}

type tokenKey struct {
	text   string
	silent bool
}

// Seed sets the nonce of the tokens, unless some have been made.
func (m *Masker) Seed(seed uint64) {
	if m.tokens != nil && m.tokens.any.Load() {
		return
	}
	sum := sha256.Sum256(fmt.Append(nil, "mask ", seed))
	m.tokens = &tokens{prefix: "wfa" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:nonceLength])}
}

// HasTokens reports whether a script may hold a token.
func (m *Masker) HasTokens() bool { return m.tokens != nil && m.tokens.any.Load() }

func (t *tokens) put(token *Token) {
	if t.altered == nil {
		t.altered, t.byNumber, t.byText = new(Masker), map[int]*Token{}, map[tokenKey]*Token{}
		t.altered.Add("mask", t.prefix[:headLength])
	}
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
	return t.prefix + strconv.Itoa(token.Number) + token.spelling.probe + tokenEnd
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
		if p.Name == "" && m.tokens.altered.Holds(p.Text) {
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
	for from := 0; ; {
		at := strings.Index(s[from:], t.prefix)
		if at < 0 {
			return append(pieces, Piece{Text: s})
		}
		at, from = from+at, from+at+len(t.prefix)
		body, _, ended := strings.Cut(s[from:min(len(s), from+maxProbe)], tokenEnd)
		probe := strings.TrimLeft(body, "0123456789")
		number, _ := strconv.Atoi(body[:len(body)-len(probe)])
		if token := t.byNumber[number]; ended && token != nil {
			pieces = append(pieces, Piece{Text: s[:at]}, Piece{
				Text: token.spelling.respell(token.text, probe), Name: token.Name, Masked: token.text, Files: token.Files, Recalled: token.recalled, silent: token.Silent,
			})
			s, from = s[from+len(body)+len(tokenEnd):], 0
		}
	}
}

// Show returns s with each token as people see it.
func (m *Masker) Show(s string) string {
	pieces := m.split(s)
	if pieces == nil {
		return s
	} else if len(pieces) == 1 {
		return m.tokens.altered.String(s)
	}
	var b strings.Builder
	for _, p := range pieces {
		if p.Name == "" {
			b.WriteString(m.tokens.altered.String(p.Text))
		} else if !p.silent {
			b.WriteString(shownAs(p.Name))
		}
	}
	return b.String()
}
