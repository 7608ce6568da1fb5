package encoding

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/effect/bom"
	"github.com/workflow-automator/wfa/modules/internal/document"
)

const whiteSpace = " \t\r\n"

type textArgs struct {
	Text effect.Text `arg:"text"`
}

// derive applies fn to the text, at once or when the gate reveals the secret
// in it. The errors of fn must therefore quote nothing of what it is given.
func (a textArgs) derive(fn func(string) (string, error)) (effect.Text, error) {
	return effect.Derive(func(values []string) (string, error) {
		if len(values[0]) > document.MaxOutput {
			return "", effect.Faultf(effect.KindLimit, "the text is larger than %d MiB", document.MaxOutput>>20)
		}
		return fn(values[0])
	}, a.Text)
}

// recode is derive for a function that turns every byte into others. A mask would not survive that, so it becomes a handle.
func (a textArgs) recode(ctx context.Context, fn func(string) (string, error)) (_ effect.Text, err error) {
	if a.Text, err = guard.Lift(ctx, a.Text); err != nil {
		return effect.Text{}, err
	}
	return a.derive(fn)
}

func deriving(fn func(string) (string, error)) func(context.Context, textArgs) (effect.Text, error) {
	return func(ctx context.Context, a textArgs) (effect.Text, error) { return a.recode(ctx, fn) }
}

type base64Args struct {
	textArgs
	URL bool `opt:"url" help:"uses - and _ and no padding, as addresses and JWTs do"`
}

func base64Encode(ctx context.Context, a base64Args) (effect.Text, error) {
	alphabet := base64.StdEncoding
	if a.URL {
		alphabet = base64.RawURLEncoding
	}
	return a.recode(ctx, func(s string) (string, error) { return alphabet.EncodeToString([]byte(s)), nil })
}

func base64Decode(s string) (string, error) {
	s = strings.TrimRight(s, "="+whiteSpace)
	alphabet := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		alphabet = base64.RawURLEncoding
	}
	// The decoder skips line breaks, and still counts them in its offsets.
	bytes, err := alphabet.DecodeString(strings.NewReplacer(" ", "\n", "\t", "\n").Replace(s))
	if offset, bad := errors.AsType[base64.CorruptInputError](err); bad {
		return "", effect.Faultf(effect.KindData, "the text is not base64 at byte %d", int64(offset)+1)
	}
	return string(bytes), nil
}

func hexEncode(s string) (string, error) { return hex.EncodeToString([]byte(s)), nil }

func hexDecode(s string) (string, error) {
	if rest := strings.TrimLeft(s, "0123456789abcdefABCDEF"+whiteSpace); rest != "" {
		return "", effect.Faultf(effect.KindData, "the text is not hex at byte %d", len(s)-len(rest)+1)
	}
	bytes, err := hex.DecodeString(strings.Join(strings.Fields(s), ""))
	if err != nil {
		return "", effect.Faultf(effect.KindData, "the text has an odd number of hex digits")
	}
	return string(bytes), nil
}

type decodeArgs struct {
	textArgs
	Charset string `arg:"charset" help:"a name as web pages give it, such as latin1, utf-16le or shift_jis"`
}

func decode(_ context.Context, a decodeArgs) (effect.Text, error) {
	charset, err := htmlindex.Get(a.Charset)
	if err != nil {
		return effect.Text{}, effect.Faultf(effect.KindArgument, "unknown character set %q", a.Charset).
			Hintf(`use a name such as "windows-1252", "iso-8859-2", "utf-16le" or "shift_jis"`)
	}
	return a.derive(func(s string) (string, error) { return bom.DecodeCharset(s, charset), nil })
}
