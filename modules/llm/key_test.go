package llm_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/modules/internal/moduletest"
	"github.com/workflow-automator/wfa/modules/llm"
)

// This test sends nothing: Secrets names the key that a request would carry.
func TestTheEnvironmentsKeyBelongsToOneAddress(t *testing.T) {
	for _, c := range []struct {
		variable, config string
		sent             bool
	}{
		{"", "", true},
		{"", "https://api.NAME.com", true},
		{"", "HTTPS://API.NAME.COM:443/v1/", true},
		{"", "http://api.NAME.com", false},
		{"", "http://api.NAME.com:443", false},
		{"", "https://api.NAME.com:8443", false},
		{"", "https://api.NAME.com.example.net", false},
		{"", "https://api.NAME.com@example.net", false},
		{"", "https://example.net/api.NAME.com", false},
		{"", "https://my-api.NAME.com", false},
		{"", "https://apİ.NAME.com", false},
		{"", "http://localhost:11434/v1", false},
		{"https://relay.example", "", true},
		{"https://relay.example", "https://relay.example/v1", true},
		{"https://relay.example", "https://other.example", false},
		{"https://relay.example", "https://api.NAME.com", false},
		{"relay.example", "https://relay.example", false},
	} {
		for _, name := range []string{"anthropic", "openai"} {
			s := llm.Settings{Provider: name, BaseURL: strings.ReplaceAll(c.config, "NAME", name)}
			s.Adopt(func(variable string) string {
				return map[string]string{"API_KEY": key, "BASE_URL": c.variable}[strings.TrimPrefix(variable, strings.ToUpper(name)+"_")]
			})
			if sent := s.Resource("").Secrets != nil; sent != c.sent || s.Ready("") != nil {
				t.Errorf("%s, %+v: sent is %v, %v", name, c, sent, s.Ready(""))
			}
		}
	}
}

func TestAnotherServerGetsTheKeyOnlyByName(t *testing.T) {
	for _, name := range []string{"anthropic", "openai"} {
		p, f := serve(t, reply{status: http.StatusUnauthorized}), moduletest.New(t)
		f.Env = []string{"ANTHROPIC_API_KEY=" + key, "OPENAI_API_KEY=" + key}
		config := fmt.Sprintf("[llm]\nprovider = %q\nbase_url = %q\n", name, p.URL)
		f.Configure(config)
		remedy := fmt.Sprintf(`key_secret = "%s_api_key"`, name)
		if run, err := f.Run(`llm.ask("x")`); err == nil || !strings.Contains(run.Error.Hint, remedy) {
			t.Fatalf("%s: %+v", name, run.Error)
		}
		f.Configure(config + remedy)
		_, _ = f.Run(`llm.ask("x")`) // the server refuses every key
		p.want(t, "!"+key, key)
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	other := serve(t, says("Hi"))
	for _, name := range []string{"ANTHROPIC", "OPENAI"} {
		p := serve(t, reply{status: http.StatusTemporaryRedirect, header: "Location: " + other.URL})
		if _, err := folder(t, name, p).Run(`llm.ask("x")`); err == nil || !strings.Contains(err.Error(), "307") {
			t.Errorf("%s: %v", name, err)
		}
		p.want(t, key)
	}
	other.want(t)
}
