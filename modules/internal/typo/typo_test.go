package typo

import "testing"

func TestOf(t *testing.T) {
	names := []string{"day", "max", "amount", "created", "line1", "ID", "max_price"}
	for name, want := range map[string]string{
		"amuont": "amount", "amont": "amount", "id": "ID",
		"tax": "", "updated": "", "line2": "", "account": "", "min_price": "",
	} {
		if got := Of(name, names); got != want {
			t.Errorf("Of(%q) = %q, want %q", name, got, want)
		}
	}
}
