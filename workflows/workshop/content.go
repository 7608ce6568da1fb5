package workshop

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/workflow-automator/wfa/guard/effect/bom"
	"github.com/workflow-automator/wfa/workflows/internal/scan"
	"github.com/workflow-automator/wfa/workflows/internal/skill"
)

const (
	proposalFile = "PROPOSAL.md"
	skillFile    = "SKILL.md"
)

// content is what a revision proposes.
type content struct {
	Name, Description string
	// More is the rest of the front matter, as YAML, without the fields that only a proposal has.
	More  string
	Body  string
	Files map[string]string
}

// parse reads a PROPOSAL.md or SKILL.md, in which the front matter is optional.
func parse(text string) (c content, err error) {
	if len(text) > maxText {
		return c, bodyTooLong()
	} else if !isText(text) {
		return c, notText(proposalFile)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, bom.Mark))
	lines := strings.SplitAfter(text, "\n")
	if from, to := skill.FrontMatter(lines); from > 0 {
		if to == 0 {
			return c, usage("%s: the front matter does not end", proposalFile).Hintf("close it with a line of ---")
		}
		// The blank lines keep the line numbers of errors true.
		if err := c.readFrontMatter(strings.Repeat("\n", from) + strings.Join(lines[from:to], "")); err != nil {
			return c, err
		}
		text = strings.Join(lines[to+1:], "")
	}
	c.Body = strings.Trim(text, "\n")
	return c, nil
}

func (c *content) readFrontMatter(text string) error {
	if len(text) > maxFrontMatter {
		return usage("%s: the front matter is over the limit of 8,000 bytes", proposalFile)
	}
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		return usage("%s: the front matter is not YAML fields: %s", proposalFile, strings.Join(strings.Fields(err.Error()), " ")).
			Hintf(`write each as key: value, and put a value that has ": " in quotes`)
	}
	more, seen := map[string]any{}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		node, lower := fields[key], strings.ToLower(key)
		if seen[lower] {
			return usage("%s: the front matter has %s twice", proposalFile, lower)
		}
		seen[lower] = true
		var err error
		switch lower {
		case "name":
			err = node.Decode(&c.Name)
		case "description":
			err = node.Decode(&c.Description)
		case "status", "version", "date":
		default:
			var value any
			err = node.Decode(&value)
			more[key] = value
		}
		if err != nil {
			return usage("%s:%d: the value of %s cannot be read", proposalFile, node.Line, key).Hintf("put it in quotes")
		}
	}
	c.Name, c.Description = strings.TrimSpace(c.Name), strings.Join(strings.Fields(c.Description), " ")
	if len(more) > 0 {
		c.More = asYAML(more)
	}
	return nil
}

func asYAML(fields map[string]any) string {
	text, _ := yaml.Dump(fields, yaml.WithIndent(2), yaml.WithLineWidth(-1)) // cannot fail: the values came from YAML
	return string(text)
}

// document writes the text with some further lines of front matter.
func (c *content) document(further string) string {
	return "---\n" + asYAML(map[string]any{"name": c.Name}) + asYAML(map[string]any{"description": c.Description}) +
		c.More + further + "---\n\n" + c.Body + "\n"
}

// proposalText is PROPOSAL.md as it is shown, and as findings count its lines.
func (c *content) proposalText(revision int) string {
	return c.document(fmt.Sprintf("status: proposal\nversion: v%d\n", revision))
}

// tree is what applying writes.
func (c *content) tree() tree {
	t := tree{skillFile: {[]byte(c.document("")), fileMode}}
	for name, text := range c.Files {
		t[name] = file{[]byte(text), fileMode}
	}
	return t
}

func (c *content) scan(s *scan.Scanner, revision int) []Finding {
	found := append([]Finding{}, s.Text(proposalFile, c.proposalText(revision))...)
	if strings.Contains(strings.ToLower(c.More), "allowed-tools") {
		found = append(found, Finding{Severity: scan.Warning, Rule: "widens-tools", File: proposalFile,
			Message: "has allowed-tools, which some agents take as leave to use those tools unasked"})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		found = append(found, s.Text(name, c.Files[name])...)
	}
	return found
}

// masked returns the content without its secrets.
func (c content) masked(s *scan.Scanner) *content {
	c.Description, c.More, c.Body, c.Files = s.Mask(c.Description), s.Mask(c.More), s.Mask(c.Body), maps.Clone(c.Files)
	for name, text := range c.Files {
		c.Files[name] = s.Mask(text)
	}
	return &c
}
