package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/rules"
)

func (j *judge) ruleCommand(r *ruling, c *effect.Command, secrets []string) error {
	if written := c; j.keeper == nil {
		c = j.withInputs(c)
		if commandLine(c) != commandLine(written) {
			defer func() {
				for i := range r.needs {
					r.needs[i].input, r.needs[i].computed = true, true
				}
			}()
		}
	}
	reading, err := j.scope.Command(c)
	if err != nil {
		return err
	}
	r.reading, r.dir = reading, j.dir
	r.find(reading.Finding)
	if dir, _ := c.Dir.Literal(); dir != "" {
		if r.dir, err = j.scope.Resolve(j.dir, dir); err != nil {
			return err
		}
	}
	paired := false
	for i := range reading.Calls {
		call := &reading.Calls[i]
		if call.Harmless {
			for _, w := range call.Words {
				r.pair(w.Text.Secrets(), call.Name, false, false)
			}
			continue
		}
		n := j.commandNeed(call, r.dir)
		if err := j.place(&n, call.Dir); err != nil {
			return err
		}
		r.needs = append(r.needs, n)
		j.ruleSubjects(r, call, len(r.needs))
		// Every program of a line can see what any of them is given.
		program, _ := j.program(call.Name, call.Program, r.dir)
		r.pair(secrets, program, n.open && call.Program == "", false)
		paired = true
	}
	if !paired {
		r.pair(secrets, "bash", false, false)
	}
	for _, file := range reading.Files {
		if file.Expands {
			blind := Grant{Kind: accessKind(file.Access), Value: file.Path.String(), Pin: "as the shell expands it"}
			r.needs = append(r.needs, need{Grant: blind, blind: true, open: !file.Path.Known()})
		} else if _, err := j.rulePath(r, effect.File{Access: file.Access, Path: file.Path}); err != nil {
			return err
		}
	}
	return nil
}

// withInputs holds a command's path inputs to their folders, as a file call's are.
func (j *judge) withInputs(c *effect.Command) *effect.Command {
	if len(j.paths) == 0 {
		return c
	}
	fill := func(text effect.Text) effect.Text {
		parts := text.Parts()
		pieces := make([]effect.Text, len(parts))
		for i, part := range parts {
			value, given := j.paths[part.Text]
			switch folder := filepath.Dir(value); {
			case part.Kind != effect.Input || !given:
				pieces[i] = effect.FromParts(part)
			case isDir(value) || j.tooWide(folder) || strings.HasPrefix(effect.FromParts(parts[i+1:]...).Prefix(), "/"):
				pieces[i] = effect.Plain(value)
			default:
				pieces[i] = effect.Join(effect.Plain(folder+"/"), effect.Unknown("inputs."+part.Text))
			}
		}
		return effect.Join(pieces...)
	}
	filled := *c
	filled.Line, filled.Dir, filled.Stages = fill(c.Line), fill(c.Dir), make([][]effect.Text, len(c.Stages))
	for i, stage := range c.Stages {
		for _, word := range stage {
			filled.Stages[i] = append(filled.Stages[i], fill(word))
		}
	}
	return &filled
}

func (j *judge) commandNeed(call *rules.Call, dir string) need {
	n := need{Grant: Grant{Indirect: call.Exact}, home: j.scope.Home}
	named := false
	for _, w := range call.Words {
		word := wordOf(w)
		if !named && !word.wild() && !w.Expands && word.Pieces[0] == call.Name {
			named = true
			word.Pieces[0], n.Pin = j.program(call.Name, call.Program, dir)
		}
		n.open = n.open || word.wild() && (w.Role == rules.RoleCode || w.Expands || len(n.Words) == 0)
		n.open = n.open || slices.ContainsFunc(w.Text.Parts(), func(p effect.Part) bool { return p.Kind == effect.Input })
		n.computed = n.computed || word.wild()
		n.Words, n.roles = append(n.Words, word), append(n.roles, w.Role)
	}
	if call.Open {
		n.Words, n.roles = append(n.Words, Word{Pieces: []string{"…"}, Expands: true}), append(n.roles, rules.RoleCode)
	}
	n.Grant = commandGrant(n.Grant)
	return n
}

// place binds the need of a command to its folder. One that is computed is held to its fixed part, as a path is.
func (j *judge) place(n *need, dir effect.Text) error {
	path, literal := dir.Literal()
	if !literal {
		fixed := j.foreseenPath(GrantRead, dir, j.dir)
		n.Grant, n.computed, n.roams, n.open = n.in(fixed.Value), true, fixed.open, n.open || fixed.open
		return nil
	}
	if path == j.dir {
		return nil
	}
	resolved, err := j.scope.Resolve(j.dir, path)
	if resolved == "/" {
		n.Grant = n.in("/.") // a final slash would stand for all below it
	} else if resolved != j.dir {
		n.Grant = n.in(j.relative(resolved))
	}
	return err
}

// program names a program as grants do. One that is named by a link of the
// user's is pinned to where the link leads; the system's links move with upgrades.
func (j *judge) program(name, found, dir string) (program, pin string) {
	if !strings.Contains(name, "/") {
		return name, ""
	}
	if found == "" {
		found = name
	}
	if filepath.IsAbs(found) && systemProgram(filepath.Clean(found)) {
		return filepath.Clean(found), ""
	}
	link, err := j.scope.ResolveParent(dir, found)
	if err != nil {
		return name, ""
	}
	if target, err := j.scope.Resolve(dir, link); err == nil && target != link {
		pin = j.relative(target)
	}
	if program = j.relative(link); !filepath.IsAbs(program) {
		program = "./" + program
	}
	return program, pin
}

func systemProgram(path string) bool {
	return slices.ContainsFunc([]string{"/bin", "/sbin", "/usr", "/opt/homebrew", "/nix"}, func(folder string) bool {
		return effect.Within(path, folder)
	})
}

// ruleSubjects adds what a command's pattern cannot fix: its hosts, what it deletes and the scripts it runs.
func (j *judge) ruleSubjects(r *ruling, call *rules.Call, of int) {
	for _, host := range call.Hosts {
		r.needs = append(r.needs, need{Grant: Grant{Kind: GrantHost, Value: host}, of: of})
	}
	for _, w := range call.Words {
		switch {
		case w.Role == rules.RoleHost && w.Target == "" && !w.Text.Known():
			r.needs = append(r.needs, need{Grant: Grant{Kind: GrantHost}, of: of, open: true})
		case w.Role == rules.RoleDelete && w.Target != "":
			folder := w.Expands || !w.Text.Known()
			r.needs = append(r.needs, need{Grant: j.pathGrant(GrantWrite, w.Target, true, folder), of: of, computed: folder})
			r.touched = append(r.touched, w.Target)
		case w.Role == rules.RoleDelete && !w.Text.Known():
			n := j.foreseenPath(GrantWrite, w.Text, r.dir)
			n.of = of
			r.needs = append(r.needs, n)
		}
	}
	for _, script := range call.Scripts {
		r.needs = append(r.needs, need{Grant: Grant{Kind: GrantScript, Value: j.relative(script)}, of: of})
	}
}
