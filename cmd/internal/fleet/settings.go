package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/workflow-automator/wfa/guard/approvals"
	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	addressVar   = "TEMPORAL_ADDRESS"
	namespaceVar = "TEMPORAL_NAMESPACE"
	profileVar   = "TEMPORAL_PROFILE"
	fileVar      = "TEMPORAL_CONFIG_FILE"
)

// The variables that hold no secret, and so may be stored. Any other is a credential.
var (
	plainVars = []string{
		addressVar, namespaceVar, profileVar, "TEMPORAL_CLIENT_AUTHORITY", "TEMPORAL_TLS",
		"TEMPORAL_TLS_SERVER_CA_CERT_DATA", "TEMPORAL_TLS_SERVER_NAME", "TEMPORAL_TLS_DISABLE_HOST_VERIFICATION",
	}
	pathVars = []string{fileVar, "TEMPORAL_TLS_CLIENT_CERT_PATH", "TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_TLS_SERVER_CA_CERT_PATH"}
)

// settings are the TEMPORAL_ variables. By Temporal's conventions they pick a profile of temporal.toml, and override it.
// They implement [envconfig.EnvLookup].
type settings map[string]string

// presentSettings are those of the environment, with the profile of the command line if there is one.
func presentSettings(profile string) settings {
	s := settings{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			s[name] = value
		}
	}
	if profile != "" {
		s[profileVar] = profile
	}
	return s
}

func (s settings) LookupEnv(name string) (string, bool) {
	value, ok := s[name]
	return value, ok
}

func (s settings) Environ() (entries []string) {
	for name, value := range s {
		entries = append(entries, name+"="+value)
	}
	return entries
}

func (s settings) options() (client.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: s})
	if err != nil {
		return options, effect.Faultf(effect.KindUsage, "cannot read Temporal's settings: %v", err)
	}
	options.HostPort, options.Namespace = cmp.Or(options.HostPort, client.DefaultHostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	return options, nil
}

func (s settings) connect(ctx context.Context, logs slog.Handler) (cluster, error) {
	options, err := s.options()
	if err != nil {
		return cluster{}, err
	}
	options.Logger = log.NewStructuredLogger(slog.New(logs))
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return cluster{}, effect.Faultf(effect.KindNetwork, "cannot reach Temporal at %s: %v", options.HostPort, err).
			Hintf("set TEMPORAL_ADDRESS, or start a local cluster with: just fleet")
	}
	return cluster{c}, nil
}

// cluster describes where the settings lead, in a way that holds from any folder and any environment.
func (s settings) cluster() (approvals.Cluster, error) {
	options, err := s.options()
	if err != nil {
		return approvals.Cluster{}, err
	}
	kept := settings{fileVar: envconfig.DefaultConfigFilePath()}
	for name, value := range s {
		if slices.Contains(plainVars, name) {
			kept[name] = value
		} else if path, err := filepath.Abs(value); slices.Contains(pathVars, name) && value != "" && err == nil {
			kept[name] = path
		}
	}
	kept[addressVar], kept[namespaceVar] = options.HostPort, options.Namespace
	program, _ := os.Executable() // without it, wfa looks for wfa-worker
	return approvals.Cluster{Name: options.HostPort + "/" + options.Namespace, Program: program, Settings: kept}, nil
}

// towards returns the settings for a cluster that was noted earlier. Its credentials were not stored, so
// they come from s, unless s is meant for another cluster.
func (s settings) towards(to approvals.Cluster) settings {
	there := settings(maps.Clone(to.Settings))
	elsewhere := func(name string) bool { return s[name] != "" && s[name] != there[name] }
	if elsewhere(addressVar) || s[addressVar] == "" && elsewhere(profileVar) {
		return there
	}
	for name, value := range s {
		if !slices.Contains(plainVars, name) && !slices.Contains(pathVars, name) {
			there[name] = value
		}
	}
	return there
}
