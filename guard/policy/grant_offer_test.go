package policy

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/workflow-automator/wfa/guard/effect"
)

func TestOffers(t *testing.T) {
	j := newJudge(t, Header{})
	for _, c := range []struct {
		ran, planned  effect.Effect
		narrow, wider string
	}{
		{ran: file(effect.Write, "data/b.csv"), narrow: "write data/"},
		{ran: file(effect.Write, "../b.csv"), narrow: "write " + j.Scope.Home + "/b.csv"},
		{ran: request("GET", "https://example.com/"), narrow: "reach example.com", wider: "read any public site"},
		{ran: request("POST", "https://example.com/"), narrow: "reach example.com"},
		{ran: request("GET", "http://localhost:8080/"), narrow: "reach localhost:8080"},
		{ran: argv("git", "log", "main"), narrow: "run git log main", wider: "run git log …"},
		{ran: argv("rm", "data/a.csv"), narrow: "run rm data/a.csv; write data/", wider: "run rm …"},
		{argv("git", "log", "main"), argv("git", "log", "‹branch›"), "run git log *", "run git log …"},
		{argv("git", "log", "--all"), argv("git", "log", "‹branch›"), "run git log --all", "run git log …"},
		{inFolder("data/x", argv("git", "log")), inFolder("data/‹x›", argv("git", "log")), "run git log (in data/…)", "run git log …"},
		{inFolder("data/x", argv("git", "log")), inFolder("‹x›", argv("git", "log")), "run git log (in data/x/…)", "run git log (in data/…)"},
	} {
		r := rule(t, j, c.ran)
		narrow, wider := j.Offers(j.Lacking(r, j.Allowed), nil, func(n Need) Need {
			if c.planned.Command == nil {
				return n
			}
			return rule(t, j, c.planned).Needs[0]
		})
		if got := [2]string{strings.Join(narrow.Strings(), "; "), strings.Join(wider.Strings(), "; ")}; got != [2]string{c.narrow, c.wider} {
			t.Errorf("%s: got %q, want %q and %q", r.Summary, got, c.narrow, c.wider)
		}
	}
}

func TestEveryOfferCoversWhatWasLacking(t *testing.T) {
	j := newJudge(t, Header{})
	word := rapid.SampledFrom([]string{"log", "-r", "data", "data/a.csv", "a b", "*", "", "../x", "db.example", "job.sh"})
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SampledFrom([]string{"git", "rm", "ssh", "jq", "bash", "./tool"}).Draw(t, "program")
		e := argv(append([]string{program}, rapid.SliceOfN(word, 0, 3).Draw(t, "words")...)...)
		r, err := j.Rule(inFolder(rapid.SampledFrom([]string{"", "data", ".."}).Draw(t, "folder"), e))
		if err != nil {
			t.Fatal(err)
		}
		narrow, wider := j.Offers(j.Lacking(r, j.Allowed), nil, func(n Need) Need { return n })
		if lacks := j.Lacking(r, j.NewSet(narrow)); len(lacks) > 0 {
			t.Fatalf("%q leaves %s", narrow.Strings(), shown(lacks))
		}
		if lacks := j.Lacking(r, j.NewSet(wider)); wider != nil && len(lacks) > 0 {
			t.Fatalf("the wider %q leaves %s", wider.Strings(), shown(lacks))
		}
	})
}

func TestASetNotesTheGrantsThatWereUsed(t *testing.T) {
	j := newJudge(t, Header{Reads: []string{"data", "job.sh"}, Writes: []string{"data"}})
	j.Allowed.Used = map[string]bool{}
	j.Lacking(rule(t, j, file(effect.Read, "job.sh")), j.Allowed)
	if used := j.Allowed.Used; len(used) != 1 || !used[j.HeaderGrants[1].Identity()] {
		t.Errorf("used: %v", used)
	}
	if got := j.HeaderGrants.Values(GrantRead, GrantWrite); !slices.Equal(got, []string{"data/", "job.sh"}) {
		t.Errorf("values: %q", got)
	}
}
