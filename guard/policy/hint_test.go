package policy

import "testing"

func TestDeniedPath(t *testing.T) {
	for said, want := range map[string]string{
		"cat: data/a: Permission denied":                           "data/a",
		"first\ntouch: cannot touch '/x/a b': Permission denied":   "/x/a b",
		"PermissionError: [Errno 13] Permission denied: '/x/a'":    "/x/a",
		"python3: can't open file '/x/a': Permission denied":       "/x/a",
		"find: ‘/x/a’: Permission denied":                          "/x/a",
		"PermissionError: [Errno 13] Permission denied":            "",
		"dial tcp: socket: permission denied":                      "",
		"open /x/a: permission denied":                             "/x/a",
		"git@example.test: Permission denied (publickey,password)": "",
		"Permission denied":                                        "",
	} {
		if got := deniedPath(said); got != want {
			t.Errorf("%q: got %q, want %q", said, got, want)
		}
	}
}
