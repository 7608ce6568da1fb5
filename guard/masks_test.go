package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/policy"
)

// masked puts content in app.env, and returns it as a script reads it when the run knows the secret "pass".
func masked(t *testing.T, secret, content string) (*rig, string) {
	t.Helper()
	r := newRig(t, setup{stance: gives})
	r.Hide("pass", secret)
	r.put("app.env", content)
	text, err := r.read("app.env")
	must(t, err)
	if strings.Contains(text, secret) {
		t.Fatalf("the script got the secret: %q", text)
	}
	return r, text
}

func TestAMaskGoesBackOnlyIntoItsOwnFile(t *testing.T) {
	r, text := masked(t, password, "KEY="+password+"\n")
	must(t, r.write("app.env", text+"MORE=1\n"))
	equal(t, "content", r.content("app.env"), "KEY="+password+"\nMORE=1\n")
	wantFault(t, r.write("other.env", text), effect.KindArgument, "only go back into the file")
	equal(t, "the other file", r.content("other.env"), "missing")
	must(t, r.write("other.env", guard.Redact(r.ctx, text)))
	equal(t, "the other file, redacted", r.content("other.env"), "KEY=[secret pass]\n")
}

func TestAMaskMustKeepItsQuotes(t *testing.T) {
	r, text := masked(t, "two words here", "# it's \\\" set\nKEY=\"two words here\"\n")
	wantFault(t, r.write("app.env", strings.ReplaceAll(text, `"`, "")), effect.KindArgument, "quoted in another way")
	must(t, r.write("app.env", text))
}

func TestAMaskThatGoesToAProgramNeedsTheSecretsGrant(t *testing.T) {
	r, text := masked(t, password, password)
	e := pipeline("tee got.txt")
	e.Command.Stdin = effect.Plain("key " + text)
	_, _, err := r.run(e, false)
	must(t, err)
	equal(t, "what the program got", r.content("got.txt"), "key "+password)
	held, _ := r.Holds(policy.Grant{Kind: policy.GrantSecret, Value: "pass", To: "tee"})
	equal(t, "the grant was asked for", held, true)
}

func TestAMaskGoesNowhereElse(t *testing.T) {
	r, text := masked(t, password, password)
	wantFault(t, r.do(onFiles(file(effect.Write, text)), r.never), effect.KindArgument, "holds a secret")
	prompt := described{Call: "test.ask", Content: text, Uses: []effect.Use{{Kind: "model", Name: effect.Plain("small")}}}
	wantFault(t, r.do(prompt, r.never), effect.KindArgument, "cannot go there")
	wantFault(t, r.write("app.env", text[:len(text)-2]), effect.KindArgument, "cut or encoded")
	err := r.do(onFiles(file(effect.Write, "b.txt")), func(_ context.Context, h *guard.Handles) error { return h.Append("b.txt", text) })
	wantFault(t, err, effect.KindArgument, "cannot go to a file")
}

func TestLiftAndUnmaskNameTheSecret(t *testing.T) {
	r, text := masked(t, password, "key "+password)
	lifted, err := guard.Lift(r.ctx, effect.Plain(text))
	must(t, err)
	equal(t, "secrets of the lifted text", fmt.Sprint(lifted.Secrets()), "[pass]")
	value, secrets, err := r.Unmask(text)
	must(t, err)
	equal(t, "unmasked", fmt.Sprint(value, secrets), "key "+password+"[pass]")
}

func TestSecretsAreMaskedInFaultsAndRecords(t *testing.T) {
	r := newRig(t, setup{})
	r.Hide("pass", password)
	err := r.do(line("true"), func(context.Context, *guard.Handles) error { return errors.New("bad " + password) })
	wantFault(t, err, effect.KindScript, "bad [secret pass]")
	equal(t, "audit", r.last().Error, "bad [secret pass]")
	equal(t, "text", guard.Mask(r.ctx, password), "[secret pass]")
	equal(t, "JSON", string(r.MaskJSON(json.RawMessage(`{"a":"`+password+`"}`))), `{"a":"[secret pass]"}`)
	equal(t, "an address keeps its password", strings.Contains(r.ForRecord("https://me:hunter22@shop.test/"), "hunter22"), false)
}

func TestAShortSecretIsWarnedOfOnce(t *testing.T) {
	r := newRig(t, setup{})
	r.Hide("pin", "1")
	r.Hide("pin", "1")
	equal(t, "warnings", len(r.eventsOf(guard.EventWarning)), 1)
}

func TestWrappedNames(t *testing.T) {
	for name, want := range map[string]bool{guard.WrappedName(""): true, guard.WrappedName("login"): true, "wrapped-gift": false} {
		equal(t, name, guard.IsWrapped(name), want)
	}
}
