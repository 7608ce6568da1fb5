package sites

import "testing"

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		entry, site string
		want        bool
	}{
		{"db.example", "db.example", true},
		{"db.example", "db.example:5432", true},
		{" DB.Example. ", "db.example:5432", true},
		{"db.example", "eu.db.example", false},
		{"db.example", "db.example.test", false},

		{"db.example:5432", "db.example:5432", true},
		{"db.example:05432", "db.example:5432", true},
		{"db.example:5432", "db.example:5433", false},
		{"db.example:5432", "db.example", false},
		{"db.example:443", "db.example", true},

		{"*.db.example", "a.b.db.example:25", true},
		{"*.db.example", "db.example", true},
		{"*.db.example", "mydb.example", false},
		{"*.db.example:25", "a.db.example:26", false},

		{"postgres://me:pw@db.example:5432/shop", "db.example:5432", true},
		{"postgres://db.example/shop", "db.example:6000", true},
		{"postgres://other.example@db.example/", "other.example", false},
		{"https://api.example/v1", "api.example", true},
		{"https://api.example/v1", "api.example:80", true},
		{"https://api.example/v1", "api.example:8443", false},

		{"192.0.2.1", "192.0.2.1:5432", true},
		{"192.0.2.1", "192.0.2.10", false},
		{"*.2.1", "192.0.2.1", false},
		{"2001:db8:0::1", "[2001:db8::1]:5432", true},
		{"[2001:db8::1]:5432", "[2001:db8::1]:5433", false},

		{"", "", false},
		{"*", "db.example", false},
		{"*.", "db.example", false},
		{"db.example:port", "db.example", false},
	} {
		if got := Matches(c.entry, c.site); got != c.want {
			t.Errorf("Matches(%q, %q) = %v", c.entry, c.site, got)
		}
	}
}
