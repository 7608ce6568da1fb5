// Package llm asks language models, through Anthropic's Messages API or any
// server that is compatible with OpenAI's Chat Completions.
//
// Each request passes the gate by itself, so the tokens of each are recorded
// and checked against the approval's cap. The package imports luart and guard.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/internal/exchange"
	"github.com/workflow-automator/wfa/modules/internal/option"
)

// Use is the kind under which a model is granted.
const Use = "model"

// KindModel is the fault of an answer that is cut off, refused, empty or unfit for its schema.
const KindModel effect.Kind = "model"

const (
	maxQuestion = 32 << 20
	maxCaption  = 60
)

// Question is what [Ask] asks. Its Effect is what a plan shows of it.
type Question struct {
	Prompt, System effect.Text
	// Model is a model's name or an alias. Empty is [DefaultName].
	Model effect.Text
	// Schema is a JSON Schema, as JSON, that the answer must fit.
	Schema effect.Text
	// Earlier holds the conversation before Prompt.
	Earlier []Turn
	// MaxTokens bounds the answer. Zero is 8,192 for Anthropic, and otherwise the server's own limit.
	MaxTokens int
	Timeout   time.Duration

	retry *option.Retry
}

// Turn is a prompt with its answer.
type Turn struct{ Prompt, Answer string }

// Effect implements [effect.Describer].
func (q Question) Effect() (effect.Effect, error) {
	name := q.Model
	if name.Empty() {
		name = effect.Plain(DefaultName)
	}
	e := effect.Effect{
		Call: "llm.ask", Uses: []effect.Use{{Kind: Use, Name: name}}, Metered: true, Timeout: q.Timeout,
		Caption: exchange.Shorten(q.Prompt.String(), maxCaption), Waits: q.retry.Waits(4, time.Second, 2),
		Content: effect.Join(q.System, q.Prompt, q.Schema).String(),
	}
	for _, text := range []effect.Text{q.Prompt, q.System, q.Model, q.Schema} {
		for _, part := range text.Parts() {
			if part.Kind == effect.Hidden {
				return e, secretInPrompt(fmt.Sprintf("secret %q", part.Text))
			}
		}
	}
	if q.MaxTokens < 0 {
		return e, effect.Faultf(effect.KindArgument, "max_tokens must be above zero")
	}
	if text, known := q.Schema.Literal(); known && text != "" {
		_, err := compile(text)
		return e, err
	}
	return e, nil
}

func secretInPrompt(what string) error {
	return effect.Faultf(effect.KindArgument, "%s cannot go into a prompt", what).
		Hintf("leave it out; the model's own key is named in config.toml, with key_secret")
}

// vet refuses a question that is empty or too large, or holds the value of a secret that the run knows.
func (q Question) vet(ctx context.Context) error {
	texts := []string{q.Prompt.String(), q.System.String(), q.Model.String(), q.Schema.String()}
	for _, turn := range q.Earlier {
		texts = append(texts, turn.Prompt, turn.Answer)
	}
	switch all := strings.Join(texts, "\n"); {
	case strings.TrimSpace(texts[0]) == "":
		return effect.Faultf(effect.KindArgument, "the prompt is empty")
	case len(all) > maxQuestion:
		return effect.Faultf(effect.KindLimit, "the prompt is larger than %d MiB", maxQuestion>>20).Hintf("ask about it in parts")
	case guard.Mask(ctx, all) != all:
		return secretInPrompt("the value of a secret")
	}
	return nil
}

// Ask returns the model's whole answer, through the gate of ctx's run. With a
// schema it is JSON that fits, asked for once more if need be. A dry run gets "".
func Ask(ctx context.Context, s Settings, q Question) (string, error) {
	if q.Schema.Empty() {
		return request{Question: q}.pass(ctx, s)
	}
	if _, err := q.Effect(); err != nil {
		return "", err
	}
	shape, err := compile(q.Schema.String())
	if err != nil {
		return "", err
	}
	r := request{Question: q, shape: shape}
	for again := false; ; again = true {
		answer, err := r.pass(ctx, s)
		if r.shape != nil && refusesFormat(err) {
			r.shape = nil
			answer, err = r.pass(ctx, s)
		}
		if err != nil || answer == "" {
			return "", err
		}
		text, misfit := shape.fit(answer)
		if misfit == nil {
			return text, nil
		}
		why := exchange.Quote(ctx, misfit.Error(), maxReason)
		if again {
			fault := effect.Faultf(KindModel, "the answer does not fit the schema, though it was asked for twice: %s", why)
			fault.Details = []string{exchange.Quote(ctx, answer, maxReason)}
			return "", fault.Hintf("loosen the schema, or say more in the prompt")
		}
		r.Earlier = append(slices.Clone(r.Earlier), Turn{r.Prompt.String(), answer})
		r.Prompt = effect.Plain("That does not fit the schema: " + why + "\nAnswer again, with only the JSON.")
	}
}

// request is a question on its way to a model.
type request struct {
	Question
	// shape is the schema, if the server is to enforce it.
	shape *schema
}

func (r request) pass(ctx context.Context, s Settings) (string, error) {
	if err := r.vet(ctx); err != nil {
		return "", err
	}
	name := cmp.Or(r.Model.String(), DefaultName)
	got, err := guard.Do(ctx, r, func(ctx context.Context, h *guard.Handles) (reply, error) {
		to, err := s.route(name)
		if err != nil {
			return reply{}, err
		}
		text, err := to.send(ctx, h, name, r)
		return reply{text, to.model}, err
	})
	return got.Text, err
}

// instructions is the system prompt. It holds the schema too, since a server may enforce only a part of that, or none.
func (r request) instructions() string {
	if r.Schema.Empty() {
		return r.System.String()
	}
	return strings.TrimSpace(r.System.String() + "\n\nAnswer with one JSON value and no other text. It must fit this JSON Schema:\n" + r.Schema.String())
}

// messages is the conversation, in the form that both APIs take.
func (r request) messages() []object {
	var all []object
	for _, turn := range r.Earlier {
		all = append(all, object{"role": "user", "content": turn.Prompt}, object{"role": "assistant", "content": turn.Answer})
	}
	return append(all, object{"role": "user", "content": r.Prompt.String()})
}

// reply is the result of one pass.
type reply struct{ Text, Model string }

// Note implements [guard.Noter].
func (r reply) Note() string { return r.Model }

// UnmarshalJSON lets a double answer with a text, or with the table that a schema asks for.
func (r *reply) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &r.Text)
	}
	r.Text = string(data)
	return nil
}
