package rules

import "github.com/workflow-automator/wfa/guard/effect"

// Reading is what a command would do, as far as its text tells.
type Reading struct {
	// Finding is the worst that any rule found.
	Finding Finding
	// Calls lists every command, however deeply it is nested, in source order.
	Calls []Call
	// Files are the redirections, without /dev/null, /dev/std* and descriptors.
	Files    []FileUse
	Warnings []string
	// InlineShell is set when a shell was given code with -c or on its input.
	InlineShell bool
	// RunsInput is set when the command's Stdin is code, or the arguments of further commands.
	RunsInput bool
	// Wrappers are the paths of programs such as env and sh that were read through.
	Wrappers []string
	// Paths holds the file to execute for each of the command's stages, or "" if it is missing.
	Paths []string

	// destroys is set if a path that holds data is written or removed.
	destroys bool
}

// FileUse is a file that the shell itself opens.
type FileUse struct {
	Access effect.Access
	// Path is absolute when that can be told. Links in it are not resolved.
	Path effect.Text
	// Expands is set when only the shell can tell the path. Path is then its source.
	Expands bool
}

// Call is one simple command.
type Call struct {
	// Words has the program first, after any NAME=value that changes what runs.
	Words []Word
	// Name is the program as written.
	Name string
	// Program is the absolute path found on the child's PATH or from its folder,
	// with links unresolved. It is "" for a builtin or a missing or unknown program.
	Program string
	// Dir is the folder that it starts in, with links unresolved. Where only the
	// shell can tell that, it is the folder that the whole command starts in.
	Dir effect.Text
	// Builtin needs no program.
	Builtin bool
	// Harmless needs no grant.
	Harmless bool
	// Scripts are the resolved paths of the user's script files that the call runs.
	Scripts []string
	// Exact is set when an option or assignment makes the program run another,
	// or write or delete outside its ordinary job. A prefix must not cover it.
	Exact bool
	// Inline is an interpreter that is given code in an argument or on its input.
	Inline bool
	// Outside runs code that the seal does not cover, as make and npm do.
	Outside bool
	// Hosts are the remote hosts that it names, normalised.
	Hosts []string
	// Open is set when it gets further arguments that cannot be seen, as from xargs.
	Open bool

	// spares is the result of [call.sparing].
	spares bool
}

// Role says why a word may not be replaced by a wildcard in a grant.
type Role uint8

// The roles of a word.
const (
	RolePlain  Role = iota
	RoleCode        // picks what runs: a program, subcommand, script or inline code
	RoleHost        // names a remote host
	RoleDelete      // names what is deleted
)

// Word is one word of a call.
type Word struct {
	// Text is the word after quote removal. Secrets and unknown parts stay parts.
	Text effect.Text
	// Expands is set when the shell will expand the word. Text is then its source.
	Expands bool
	Role    Role
	// Target is the host, or the resolved path to delete (for a glob, its fixed
	// folder). It is "" when it cannot be told.
	Target string
}
