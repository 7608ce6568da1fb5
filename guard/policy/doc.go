// Package policy decides what a workflow may do. It only judges: it looks at
// files and links, but runs no command and sends no request.
//
// The command "git log > out.txt" needs two grants: to run "git log", and to
// write out.txt. [Judge.Rule] works that out. It turns an [effect.Effect] into a
// [Ruling], which lists each [Need] and holds what the hard rules say.
//
// A [Grant] is one thing that a workflow may do unattended. Grants come from the
// workflow's [Header], from the literals in its source, or from a person.
// [Judge.Lacking] returns the needs that a [GrantSet] does not cover, and
// [Judge.Offers] turns those into grants that a person can accept.
// [Judge.Restrict] applies restricted mode, in which only the header counts.
//
// The plan and the run use the same [Judge]. The plan gives it values that are
// only partly known, and the run gives it the real ones.
//
// Of wfa, the package imports only guard/effect and packages under guard/internal.
package policy
