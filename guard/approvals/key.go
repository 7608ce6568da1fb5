package approvals

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

const keyPrefix = "ed25519:"

// Key is the public half of an approver's key, written as "ed25519:" and base64.
type Key [ed25519.PublicKeySize]byte

func (k Key) String() string { return keyPrefix + base64.RawURLEncoding.EncodeToString(k[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error {
	encoded, prefixed := strings.CutPrefix(string(text), keyPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(data) != len(k) {
		return effect.Faultf(effect.KindUsage, "%q is not a key, which has 43 characters after %q", effect.Brief(string(text)), keyPrefix)
	}
	copy(k[:], data)
	return nil
}

// signer returns the key of this store's approver, which is made at its first use.
func (s *Store) signer() (ed25519.PrivateKey, error) {
	fresh := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(fresh) // it never fails
	seed, err := s.store.Constant("approver.key", fresh)
	if err != nil {
		return nil, err
	}
	if len(seed) != ed25519.SeedSize {
		return nil, effect.Faultf(effect.KindStorage, "approver.key in the data folder is damaged").
			Hintf("remove it to get a new key, and have the workers trust that")
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// Key returns the key that other machines must trust to run what is approved here.
func (s *Store) Key() (Key, error) {
	private, err := s.signer()
	if err != nil {
		return Key{}, err
	}
	return Key(private.Public().(ed25519.PublicKey)), nil
}
