package replay

import "strings"

// ForkOf returns the key of the outermost fork that key lies in, or "".
func ForkOf(key string) string {
	at := strings.Index(key, "$map")
	if at < 0 {
		return ""
	}
	return key[:at+strings.IndexByte(key[at:], '[')]
}

// UndoScope starts the keys of what undo functions do.
const UndoScope = "$undo/"

// concurrent reports whether two keys lie in different tasks of one fork.
func concurrent(a, b string) bool {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	open := strings.LastIndexByte(a[:shared], '[') // a step's name has none
	return open >= 0 && !strings.Contains(a[open:shared], "]")
}
