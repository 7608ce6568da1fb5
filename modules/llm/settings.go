package llm

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/modules/internal/exchange"
)

// DefaultName stands for the default model, in a question and in a grant.
const DefaultName = "default"

const (
	providerAnthropic = "anthropic"
	providerOpenAI    = "openai"
)

// Settings are the config's [llm].
type Settings struct {
	Provider  string `toml:"provider"`
	BaseURL   string `toml:"base_url"`
	KeySecret string `toml:"key_secret"`
	// Model answers the questions that name none. It may be an alias.
	Model   string            `toml:"model"`
	Aliases map[string]string `toml:"aliases"`

	// found is what each provider's own variables say.
	found map[string]account
}

// account is where a provider is, and the name of the secret that opens it. Either may be empty.
// The key goes only to that address or, with none, to the provider's own.
type account struct{ base, key string }

// Adopt reads the variables that the providers' own tools read. It returns the
// sources of the keys among them, by the names under which they are secrets.
func (s *Settings) Adopt(getenv func(string) string) map[string]runner.SecretSource {
	s.found = map[string]account{}
	sources := map[string]runner.SecretSource{}
	for _, provider := range []string{providerAnthropic, providerOpenAI} {
		prefix := strings.ToUpper(provider)
		a := account{base: getenv(prefix + "_BASE_URL")}
		if getenv(prefix+"_API_KEY") != "" {
			a.key = provider + "_api_key"
			sources[a.key] = runner.SecretSource{Env: prefix + "_API_KEY"}
		}
		s.found[provider] = a
	}
	return sources
}

// Check finds the first mistake in the settings. It looks up no secret.
func (s Settings) Check() error {
	const providers = `write provider = "anthropic", or "openai" for any compatible server`
	switch {
	case s.Provider == "" && (s.BaseURL != "" || s.KeySecret != ""):
		return effect.Faultf(effect.KindUsage, "llm needs a provider").Hintf(providers)
	case s.Provider != "" && s.Provider != providerAnthropic && s.Provider != providerOpenAI:
		return effect.Faultf(effect.KindUsage, "llm: unknown provider %q", s.Provider).Hintf(providers)
	case s.BaseURL != "" && exchange.Address(s.BaseURL) == nil:
		return effect.Faultf(effect.KindUsage, "llm.base_url is not an address that starts with https:// or http://")
	case s.KeySecret != "" && runner.CheckSecretName(s.KeySecret) != nil:
		return effect.Faultf(effect.KindUsage, "llm.key_secret is not the name of a secret").Hintf("give the name, and store the key with: wfa secret set NAME")
	}
	return nil
}

// Ready returns why the model of a name cannot be asked, or nil if it is set up.
func (s Settings) Ready(name string) error {
	_, err := s.route(name)
	return err
}

// Resource returns the address and the key of a model. It is empty if no model is set up,
// so that a workflow can be planned and approved on a machine that has no key.
func (s Settings) Resource(name string) effect.Resource {
	to, err := s.route(name)
	if err != nil {
		return effect.Resource{}
	}
	r := effect.Resource{Hosts: []string{to.address.String()}}
	if to.key != "" {
		r.Secrets = []string{to.key}
	}
	return r
}

// route is the way to one model.
type route struct {
	api        api
	model, key string
	address    *url.URL
	// withheld names the secret of the environment's key, if that belongs to another address.
	withheld string
}

func (s Settings) route(name string) (route, error) {
	if name == DefaultName || name == "" {
		name = s.Model
	}
	provider := cmp.Or(s.Provider, s.likelyProvider(s.expand(name)))
	found := s.found[provider]
	r, base := route{api: anthropic{}, key: cmp.Or(s.KeySecret, found.key)}, cmp.Or(s.BaseURL, found.base)
	if provider == providerOpenAI {
		r.api = openAI{}
	}
	if r.key == "" && base == "" {
		return r, effect.Faultf(effect.KindUsage, "no model is set up").
			Hintf("set ANTHROPIC_API_KEY or OPENAI_API_KEY, or in config.toml give [llm] a provider with key_secret or base_url")
	}
	usualBase, usualModel := r.api.defaults()
	address := exchange.Address(cmp.Or(base, usualBase))
	if address == nil {
		return r, effect.Faultf(effect.KindUsage, "%s_BASE_URL is not an address that starts with https:// or http://", strings.ToUpper(provider))
	}
	if s.KeySecret == "" && !sameOrigin(address, exchange.Address(cmp.Or(found.base, usualBase))) {
		r.key, r.withheld = "", found.key
	}
	address.Path, address.RawPath = r.api.path(strings.TrimRight(address.Path, "/")), ""
	r.model, r.address = s.expand(cmp.Or(name, usualModel)), address
	return r, nil
}

// sameOrigin compares scheme, host and port. b may be nil.
func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return b != nil && a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// likelyProvider goes by the variables that are set and, if those of both are, by the model.
func (s Settings) likelyProvider(model string) string {
	claude := model == "" || strings.HasPrefix(model, "claude")
	if s.found[providerOpenAI] == (account{}) || claude && s.found[providerAnthropic] != (account{}) {
		return providerAnthropic
	}
	return providerOpenAI
}

// expand gives the model that an alias stands for, and any other name as it is.
func (s Settings) expand(name string) string {
	builtIn := map[string]string{"haiku": "claude-haiku-4-5-20251001", "sonnet": "claude-sonnet-4-6", "opus": "claude-opus-4-6"}
	return cmp.Or(s.Aliases[name], builtIn[name], name)
}
