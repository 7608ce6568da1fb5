package lua51

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (s *State) stringLibrary() []builtin {
	return []builtin{
		{"byte", stringByte},
		{"char", stringChar},
		{"find", s.find},
		{"format", format},
		{"gmatch", s.gmatch},
		{"gsub", s.gsub},
		{"len", func(l *lua.LState) int { return pushNumber(l, len(stringArg(l, 1))) }},
		{"lower", switchCase('A', 'Z')},
		{"match", s.match},
		{"rep", stringRep},
		{"reverse", stringReverse},
		{"sub", stringSub},
		{"upper", switchCase('a', 'z')},
	}
}

// fromStart turns a position that counts back from the end of s into one that counts from 1.
func fromStart(s string, position int) int {
	if position < 0 {
		return max(len(s)+position+1, 0)
	}
	return position
}

func slice(s string, first, last int) string {
	first, last = max(fromStart(s, first), 1), min(fromStart(s, last), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(l *lua.LState) int {
	return pushString(l, slice(stringArg(l, 1), intArg(l, 2), optInt(l, 3, -1)))
}

func stringByte(l *lua.LState) int {
	s, first := stringArg(l, 1), optInt(l, 2, 1)
	s = slice(s, first, optInt(l, 3, first))
	if len(s) > 1 {
		makeRoom(l, len(s))
	}
	for i := range len(s) {
		pushNumber(l, int(s[i]))
	}
	return len(s)
}

func stringChar(l *lua.LState) int {
	text := make([]byte, l.GetTop())
	for i := range text {
		code := intArg(l, i+1)
		if code < 0 || code > 255 {
			badArg(l, i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	return pushString(l, string(text))
}

func stringRep(l *lua.LState) int {
	s, count := stringArg(l, 1), max(intArg(l, 2), 0)
	reserve(l, int(min(float64(len(s))*float64(count), 1<<62)))
	return pushString(l, strings.Repeat(s, count))
}

func stringReverse(l *lua.LState) int {
	text := []byte(stringArg(l, 1))
	slices.Reverse(text)
	return pushString(l, string(text))
}

// switchCase changes the case of the ASCII letters in a range, and leaves all other bytes alone.
func switchCase(first, last byte) lua.LGFunction {
	return func(l *lua.LState) int {
		text := []byte(stringArg(l, 1))
		for i, c := range text {
			if first <= c && c <= last {
				text[i] = c ^ 0x20
			}
		}
		return pushString(l, string(text))
	}
}
