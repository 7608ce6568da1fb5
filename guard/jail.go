package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/confine"
)

// Enforcement says what the kernel holds a restricted workflow's programs to.
type Enforcement = confine.Report

// Confinement reports what restricted mode enforces on this machine.
func Confinement() Enforcement { return confine.Support() }

// confine prepares, in restricted mode, the jail and the private temporary folder of the run's programs.
func (g *Run) confine() error {
	j := g.judge
	if !j.policy.Restricted || g.mode == ModeDry || g.mode == modeTest {
		return nil
	}
	temp, err := os.MkdirTemp(j.scope.Temp, "wfa-run-")
	if err != nil {
		return effect.Faultf(effect.KindFile, "cannot make a temporary folder in %s: %v", j.scope.Temp, plainError(err))
	}
	g.onEnd(func() { os.RemoveAll(temp) })
	own := j.pathGrant(GrantWrite, temp, true, true)
	g.judge.allowed.add(own)
	j.scope.Env = j.env().With("TMPDIR", temp)

	policy := confine.Policy{
		Programs: slices.Concat(j.listedPrograms, []string{j.bash()}), Reads: slices.Clone(j.listedScripts),
		Network: len(j.policy.Sites) > 0, Deny: j.scope.Protected,
	}
	if g.journal != nil {
		policy.Spare = g.guard.store.RunFile(g.id(), "spare")
	}
	for _, grant := range g.judge.allowed.all {
		path := g.judge.allowed.absolute(grant.Value)
		if approved, _ := g.holds(grant); !approved && g.approval != nil && grant.Value != own.Value {
			continue // a link that led elsewhere when the header was approved
		}
		switch {
		case grant.Kind == GrantRead:
			policy.Reads = append(policy.Reads, path)
		case grant.Kind == GrantWrite && g.meansFolder(grant.Value, path):
			policy.Writes = append(policy.Writes, strings.TrimSuffix(path, "/")+"/")
		case grant.Kind == GrantWrite:
			policy.Writes = append(policy.Writes, path)
		}
	}
	for _, file := range g.plan.Files {
		policy.Reads = append(policy.Reads, g.judge.allowed.absolute(file.Name))
	}
	g.addGrants(own)
	if g.jail, err = confine.New(policy); err == nil {
		g.onEnd(g.jail.Close)
	}
	return err
}

// meansFolder tells what a listed path is to be if it is not there yet, since the kernel can grant only what exists.
func (g *Run) meansFolder(listed, path string) bool {
	if _, err := os.Lstat(path); err == nil || strings.HasSuffix(listed, "/") {
		return strings.HasSuffix(listed, "/")
	}
	return filepath.Ext(path) == "" && !slices.ContainsFunc(g.plan.effects, func(item *Item) bool { return slices.Contains(item.Writes, listed) })
}
