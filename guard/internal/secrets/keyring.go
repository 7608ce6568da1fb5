package secrets

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/zalando/go-keyring"

	"github.com/workflow-automator/wfa/guard/effect"
)

// keyringIndex is the entry that lists the others, since keyrings cannot be listed portably.
const keyringIndex = "(names)"

// Set puts a secret in the system keyring.
func Set(ctx context.Context, name, value string) error {
	if value == "" {
		return effect.Faultf(effect.KindUsage, "the value of secret %q is empty", name)
	}
	return changeKeyring(ctx, name, func(names []string) ([]string, error) {
		return append(without(names, name), name), keyring.Set(keyringService, name, value)
	})
}

// Remove takes a secret out of the system keyring.
func Remove(ctx context.Context, name string) error {
	return changeKeyring(ctx, name, func(names []string) ([]string, error) {
		return without(names, name), keyring.Delete(keyringService, name)
	})
}

func changeKeyring(ctx context.Context, name string, change func(names []string) ([]string, error)) error {
	names, err := keyringNames(ctx)
	if err == nil {
		_, err = inKeyring(ctx, func() (string, error) {
			names, err := change(names)
			if err != nil {
				return "", err
			}
			return "", keyring.Set(keyringService, keyringIndex, " "+strings.Join(names, " "))
		})
	}
	if errors.Is(err, keyring.ErrNotFound) {
		return effect.Faultf(effect.KindUsage, "the keyring has no secret %q", name).Advise(effect.Remedy{Do: effect.DoListSecrets})
	} else if err != nil {
		return effect.Faultf(effect.KindSecret, "cannot use the system keyring: %v", err).
			Hintf("wfa writes no secret to a file; set %s, or name a source under [secrets] in config.toml", Variable(name))
	}
	return nil
}

func keyringNames(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	index, err := inKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, keyringIndex) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil, nil
	}
	return strings.Fields(index), err
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}

// inKeyring gives up on a keyring that waits to be unlocked.
func inKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	type reply struct {
		value string
		err   error
	}
	done := make(chan reply, 1)
	go func() {
		value, err := call()
		done <- reply{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
