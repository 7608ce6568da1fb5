package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// The built-in kinds of Grant. The kind of an [effect.Use] is one too.
const (
	GrantCommand = "command"
	GrantSite    = "site"   // HTTP requests; without a port, on 80 and 443
	GrantHost    = "host"   // a remote host that commands may name
	GrantRead    = "read"   // a file or folder
	GrantWrite   = "write"  // includes reading, moving and removing
	GrantScript  = "script" // a script outside the seal, pinned to its content
	GrantSecret  = "secret"
)

// AnySite is the grant for GET and HEAD requests to any public host.
const AnySite = "*"

// Grant is one thing that a workflow may do unattended.
type Grant struct {
	Kind string `json:"kind"`
	// Value is the thing granted, as people read it. A path inside the
	// workflow's folder is relative, so that the folder can move.
	Value string `json:"value"`
	// Action is what may be done to a resource of a kind that has actions, and Phrase says it in the kind's words.
	Action string `json:"action,omitempty"`
	Phrase string `json:"phrase,omitempty"`
	// To is the site, program or use that a secret may reach.
	To string `json:"to,omitempty"`
	// Wide extends the grant to further arguments, subdomains or all below a folder.
	Wide bool `json:"wide,omitempty"`
	// Words is a command's pattern.
	Words []Word `json:"words,omitempty"`
	// In is the folder that a command runs in, or with a final slash all below it. It is "" for
	// the workflow's own folder, and for a Wide command, which may run in any.
	In string `json:"in,omitempty"`
	// Indirect allows a command's options that run another program or write a file.
	Indirect bool `json:"indirect,omitempty"`
	// Pin is where a program's link led, or a script's digest.
	Pin string `json:"pin,omitempty"`
}

// String completes the sentence "this workflow may …".
func (g Grant) String() string {
	switch g.Kind {
	case GrantCommand:
		return "run " + g.Value
	case GrantSite:
		if g.Value == AnySite {
			return "read any public site"
		}
		return "reach " + g.Value
	case GrantHost:
		return "name " + g.Value + " in commands"
	case GrantRead, GrantWrite:
		return g.Kind + " " + g.Value
	case GrantScript:
		return "run the script " + g.Value + " as it is now"
	case GrantSecret:
		return fmt.Sprintf("give secret %q to %s", g.Value, g.To)
	}
	return cmp.Or(g.Phrase, "use "+g.Kind) + " " + g.Value
}

// Identity returns a key that two grants share if they allow the same thing.
func (g Grant) Identity() string {
	value := g.Value
	if g.Kind == GrantRead || g.Kind == GrantWrite {
		value = strings.TrimSuffix(value, "/") // the slash only tells that the folder existed
	}
	parts := []string{g.Kind, value, g.To, g.Pin, flag(g.Wide), flag(g.Indirect)}
	if g.Action != "" {
		parts = append(parts, g.Action)
	}
	for _, w := range g.Words {
		parts = append(parts, flag(w.Expands)+flag(w.Rest)+strings.Join(w.Pieces, "\x01"))
	}
	return strings.Join(parts, "\x00")
}

// anySite tells the grant for [AnySite] from one of another kind whose value is "*".
func (g Grant) anySite() bool { return g.Kind == GrantSite && g.Value == AnySite }

func flag(b bool) string {
	if b {
		return "1"
	}
	return "0"
}

// Grants is a set of grants, in the order in which they were added.
type Grants []Grant

// With returns the union of gs and more.
func (gs Grants) With(more ...Grant) Grants {
	return slices.Concat(gs, more).Without(nil)
}

// Without returns the grants of gs that are not in other, each once.
func (gs Grants) Without(other Grants) Grants {
	seen := make(map[string]bool, len(gs))
	for _, g := range other {
		seen[g.Identity()] = true
	}
	var rest Grants
	for _, g := range gs {
		if id := g.Identity(); !seen[id] {
			seen[id] = true
			rest = append(rest, g)
		}
	}
	return rest
}

// Values lists what is granted under the given kinds, each once.
func (gs Grants) Values(kinds ...string) []string {
	values := []string{}
	seen := map[string]bool{}
	for _, g := range gs {
		if slices.Contains(kinds, g.Kind) && !seen[g.Value] {
			seen[g.Value] = true
			values = append(values, g.Value)
		}
	}
	return values
}

// Strings returns each grant as [Grant.String] does.
func (gs Grants) Strings() []string {
	lines := make([]string, len(gs))
	for i, g := range gs {
		lines[i] = g.String()
	}
	return lines
}

// ID is a short name for exactly this grant.
func (g Grant) ID() string { return ShortHash(g.Identity()) }

// ShortHash returns the first 24 hex digits of the SHA-256 of text.
func ShortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
