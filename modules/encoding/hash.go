package encoding

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/luart"
)

func hashNamed(name string) func() hash.Hash {
	switch name {
	case "md5":
		return md5.New
	case "sha1":
		return sha1.New
	case "sha512":
		return sha512.New
	}
	return sha256.New
}

type digestArgs struct {
	textArgs
	As string `opt:"as" enum:"hex,base64,base64url,raw" help:"how the result is written; hex by default"`
}

func (a digestArgs) sum(h hash.Hash, text string) string {
	_, _ = io.WriteString(h, text) // a hash takes everything
	switch sum := h.Sum(nil); a.As {
	case "raw":
		return string(sum)
	case "base64":
		return base64.StdEncoding.EncodeToString(sum)
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(sum)
	default:
		return hex.EncodeToString(sum)
	}
}

// digest declares a hash, whose sum of "abc" starts as given.
func digest(name, title, start string) luart.Func {
	return luart.Declare(name, luart.Doc{
		Help:    "Returns the " + title + " hash of text.",
		Example: `assert(encoding.` + name + `("abc"):sub(1, 8) == "` + start + `")`,
	}, func(ctx context.Context, a digestArgs) (effect.Text, error) {
		// A mask differs from run to run, and must not make the same text look changed.
		return effect.Derive(func(values []string) (string, error) {
			return a.sum(hashNamed(name)(), guard.Redact(ctx, values[0])), nil
		}, a.Text)
	})
}

type signArgs struct {
	digestArgs
	Key  effect.Text `arg:"key"`
	Hash string      `opt:"hash" enum:"sha256,sha512,sha1,md5" help:"sha256 by default"`
}

func sign(ctx context.Context, a signArgs) (effect.Text, error) {
	text, err := guard.Lift(ctx, a.Text)
	key, keyErr := guard.Lift(ctx, a.Key)
	if err = cmp.Or(err, keyErr); err != nil {
		return effect.Text{}, err
	}
	return effect.Derive(func(values []string) (string, error) {
		return a.sum(hmac.New(hashNamed(a.Hash), []byte(values[1])), values[0]), nil
	}, text, key)
}

type totpArgs struct {
	Key    effect.Text   `arg:"key" help:"in base32, as sites show it; case and spaces do not matter"`
	Digits int           `opt:"digits" help:"6 to 8; 6 by default"`
	Period time.Duration `opt:"period" help:"how long a code lasts; 30s by default"`
	Hash   string        `opt:"hash" enum:"sha1,sha256,sha512" help:"sha1 by default"`
	At     *float64      `opt:"at" help:"another time than now, in Unix seconds"`
}

func totp(ctx context.Context, a totpArgs) (effect.Text, error) {
	digits, period := cmp.Or(a.Digits, 6), cmp.Or(a.Period, 30*time.Second)
	if digits < 6 || digits > 8 || period < time.Second {
		return effect.Text{}, effect.Faultf(effect.KindArgument, "a code has 6 to 8 digits and lasts a second or more")
	}
	if a.At == nil {
		a.At = new(float64(runner.Now(ctx).Unix()))
	}
	counter := binary.BigEndian.AppendUint64(nil, uint64(int64(*a.At/period.Seconds())))
	return effect.Derive(func(values []string) (string, error) {
		letters := strings.ToUpper(strings.Join(strings.Fields(values[0]), ""))
		key, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.TrimRight(letters, "="))
		if err != nil || len(key) == 0 {
			return "", effect.Faultf(effect.KindData, "the TOTP key is not base32").
				Hintf("use the key that the site shows beside its QR code: letters, and digits from 2 to 7")
		}
		mac := hmac.New(hashNamed(cmp.Or(a.Hash, "sha1")), key)
		mac.Write(counter)
		sum := mac.Sum(nil)
		code := fmt.Sprintf("%010d", binary.BigEndian.Uint32(sum[sum[len(sum)-1]&0xf:])&0x7fffffff)
		return code[len(code)-digits:], nil
	}, a.Key)
}
