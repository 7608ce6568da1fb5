package workflow

import (
	"cmp"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/luart"
)

// The inputs in which a trigger hands over its event.
const (
	FileInput = "file"
	BodyInput = "body"
)

// Triggers are the events that start a workflow.
type Triggers struct {
	File    string   `opt:"file" help:"a pattern; each new file that matches is given as the input file"`
	Webhook *Webhook `opt:"webhook" help:"a POST to the daemon, whose body is given as the input body"`
}

// Webhook says how a caller proves itself.
type Webhook struct {
	TokenSecret string `json:"token_secret,omitempty" opt:"token_secret" help:"the secret that callers send as a bearer token"`
	HMACSecret  string `json:"hmac_secret,omitempty" opt:"hmac_secret" help:"the secret with which callers sign the body"`
	Header      string `json:"header,omitempty" opt:"header" help:"the header that holds the token or signature"`
}

// Secret names the webhook's secret.
func (w Webhook) Secret() string { return cmp.Or(w.TokenSecret, w.HMACSecret) }

func (t Triggers) check() error {
	if fault := effect.CheckBraces(t.File); fault != nil {
		return effect.Faultf(effect.KindSyntax, "on.file: %s", fault.Message).Hintf("%s", fault.Hint)
	}
	if !doublestar.ValidatePattern(t.File) {
		return effect.Faultf(effect.KindSyntax, "on.file: %q is not a valid pattern", t.File)
	}
	if w := t.Webhook; w != nil && ((w.TokenSecret == "") == (w.HMACSecret == "") || runner.CheckSecretName(w.Secret()) != nil) {
		return effect.Faultf(effect.KindSyntax, "on.webhook needs the name of one secret").
			Hintf(`write webhook = { token_secret = "hook" } or { hmac_secret = "hook" }`)
	}
	return nil
}

// ImplyInputs adds to a header's table the inputs of its triggers, unless it declares them.
func ImplyInputs(header luart.Value) {
	on := header.Get("on")
	for _, implied := range [][3]string{{"file", FileInput, "path"}, {"webhook", BodyInput, "string"}} {
		trigger, name, kind := implied[0], implied[1], implied[2]
		if !on.Get(trigger).Truthy() || header.Get("inputs").Get(name).Truthy() {
			continue
		}
		if !header.Get("inputs").Truthy() {
			header.Set("inputs", luart.NewObject(1))
		}
		if inputs := header.Get("inputs"); inputs.Kind() == luart.KindObject {
			input := luart.NewObject(2)
			input.Set("type", luart.String(kind))
			// It is needed unless something else starts runs too.
			others := header.Get("schedule").Truthy() || on.Get("file").Truthy() && on.Get("webhook").Truthy()
			input.Set("required", luart.Bool(!others))
			input.Set("description", luart.String("what its trigger hands over; by hand, give a sample"))
			inputs.Set(name, input)
		}
	}
}
