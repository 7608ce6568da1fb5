package rules

import (
	"path"
	"runtime"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// listed reports whether word is one of the words of list.
func listed(list, word string) bool {
	for at := 0; word != ""; at++ {
		i := strings.Index(list[at:], word)
		if i < 0 {
			break
		}
		at += i
		end := at + len(word)
		if (at == 0 || list[at-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
	return false
}

// covered reports whether a pattern of list matches name or a folder above it.
func covered(list, name string) bool {
	if runtime.GOOS == "darwin" {
		list, name = strings.ToLower(list), strings.ToLower(name)
	}
	for pattern := range strings.FieldsSeq(list) {
		wild := strings.IndexAny(pattern, "*?")
		if wild < 0 {
			if effect.Within(name, pattern) {
				return true
			}
		} else if strings.HasPrefix(name, pattern[:wild]) {
			if ok, _ := path.Match(pattern, firstElements(name, strings.Count(pattern, "/")+1)); ok {
				return true
			}
		}
	}
	return false
}

func firstElements(name string, n int) string {
	for i := range len(name) {
		if name[i] == '/' {
			if n--; n == 0 {
				return name[:i]
			}
		}
	}
	return name
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func nameByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
