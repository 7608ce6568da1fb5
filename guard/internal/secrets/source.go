// Package secrets reads secrets from the environment, from the sources that the config names
// and from the system keyring. Of wfa it imports effect, environ and mask.
package secrets

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
	"github.com/workflow-automator/wfa/guard/internal/environ"
	"github.com/workflow-automator/wfa/guard/internal/mask"
)

const (
	keyringService = "wfa"
	// patience bounds a source that may wait for a person to unlock it.
	patience = time.Minute
)

// Source says where a secret's value comes from. Exactly one field is set.
type Source struct {
	Env     string   `toml:"env"`
	File    string   `toml:"file"`
	Command []string `toml:"command"`
}

// Sources are the places of one machine's secrets, besides its keyring.
type Sources struct {
	Env   environ.Vars
	Named map[string]Source
}

// Variable names the variable that holds a secret: WFA_SECRET_DB_PASS for "db-pass".
func Variable(name string) string {
	return environ.SecretPrefix + strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

// Read tries the variable, then the configured source or else the keyring.
func (s Sources) Read(ctx context.Context, name string) (string, error) {
	if value := s.Env.Get(Variable(name)); value != "" {
		return value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	source, configured := s.Named[name]
	if !configured {
		value, err := inKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, name) })
		if errors.Is(err, context.DeadlineExceeded) {
			return "", effect.Faultf(effect.KindSecret, "cannot read secret %q: the keyring gave no answer", name).
				Hintf("unlock the keyring, or set %s", Variable(name))
		} else if err != nil {
			return "", effect.Faultf(effect.KindSecret, "secret %q is not set", name).
				Hintf("set %s, or name a source under [secrets] in config.toml", Variable(name)).Advise(effect.Remedy{Do: effect.DoSetSecret, Subject: name})
		}
		return value, nil
	}
	value, err := s.readSource(ctx, source)
	if value = strings.TrimRight(value, "\r\n"); err == nil && value == "" {
		err = errors.New("its source gives nothing")
	}
	if err != nil {
		return "", effect.Faultf(effect.KindSecret, "cannot read secret %q: %v", name, err).
			Hintf("mend its source under [secrets] in config.toml")
	}
	return value, nil
}

func (s Sources) readSource(ctx context.Context, source Source) (string, error) {
	switch {
	case source.Env != "":
		if value := s.Env.Get(source.Env); value != "" {
			return value, nil
		}
		return "", errors.New(source.Env + " is not set")
	case source.File != "":
		data, err := os.ReadFile(s.Env.ExpandHome(source.File))
		return bom.Decode(string(data)), err
	}
	program := s.Env.ExpandHome(source.Command[0])
	if !strings.Contains(program, "/") {
		if program = s.Env.Locate("/", program); program == "" {
			return "", errors.New("cannot find the program " + source.Command[0])
		}
	}
	command := exec.CommandContext(ctx, program, source.Command[1:]...)
	command.Env, command.WaitDelay = s.Env, time.Second
	data, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said := effect.Brief(strings.TrimSpace(string(exit.Stderr)))
		err = errors.New(strings.TrimSuffix(source.Command[0]+": "+exit.String()+": "+said, ": "))
	}
	return string(data), err
}

// MaskEnvironment hides the secrets in the environment, used or not: pass_env or /proc could bring one back.
func (s Sources) MaskEnvironment(masker *mask.Masker) {
	for _, entry := range s.Env {
		if rest, ok := strings.CutPrefix(entry, environ.SecretPrefix); ok {
			name, value, _ := strings.Cut(rest, "=")
			masker.Add(strings.ToLower(name), value)
		}
	}
	for name, source := range s.Named {
		if source.Env != "" {
			masker.Add(name, s.Env.Get(source.Env))
		}
	}
}

// Info names a secret and where it comes from. It never holds the value.
type Info struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// List lists the secrets of the environment, the config and the keyring.
// The error is for a keyring that cannot be reached; the list then has all the others.
func (s Sources) List(ctx context.Context) ([]Info, error) {
	sources := map[string]string{}
	names, err := keyringNames(ctx)
	if err != nil {
		err = effect.Faultf(effect.KindSecret, "cannot reach the system keyring, so its secrets are not listed: %v", err).
			Hintf("without one, set %sNAME, or name a source under [secrets] in config.toml", environ.SecretPrefix)
	}
	for _, name := range names {
		sources[name] = "keyring"
	}
	for name, source := range s.Named {
		switch {
		case source.Env != "":
			sources[name] = "variable " + source.Env
		case source.File != "":
			sources[name] = "file " + source.File
		default:
			sources[name] = "command " + source.Command[0]
		}
	}
	for _, entry := range s.Env {
		variable, value, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(variable, environ.SecretPrefix); ok && value != "" {
			maps.DeleteFunc(sources, func(other, _ string) bool { return Variable(other) == variable })
			sources[strings.ToLower(name)] = "variable " + variable
		}
	}
	infos := []Info{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		infos = append(infos, Info{name, sources[name]})
	}
	return infos, err
}
