package kindtest

import (
	"context"
	"fmt"
	"net"
	"testing"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// probeArgs are those of probe.call, which uses the mildest action on a resource of the kind under test.
type probeArgs struct {
	Kind   string      `arg:"kind"`
	Name   effect.Text `arg:"name"`
	Action string      `arg:"action"`
}

// Effect implements [effect.Describer].
func (a probeArgs) Effect() (effect.Effect, error) {
	return effect.Effect{Call: "probe.call", Uses: []effect.Use{{Kind: a.Kind, Name: a.Name, Action: a.Action}}}, nil
}

// probe runs a workflow that calls during inside a call on the resource, then between outside any call, and then during again.
func (s suite) probe(t *testing.T, during func(context.Context, *guard.Service) error, between func(context.Context)) error {
	t.Helper()
	module := luart.Module{Name: "probe", Funcs: []luart.Func{
		luart.Declare("call", luart.Doc{}, func(ctx context.Context, a probeArgs) (bool, error) {
			return guard.Do(ctx, a, func(ctx context.Context, h *guard.Handles) (bool, error) {
				service, err := h.Service(s.Kind, s.Name)
				if err != nil {
					return false, err
				}
				return true, during(ctx, service)
			})
		}),
		luart.Declare("between", luart.Doc{}, func(ctx context.Context, _ struct{}) (struct{}, error) {
			between(ctx)
			return struct{}{}, nil
		}),
	}}
	call := fmt.Sprintf("probe.call(%q, %q, %q)\n", s.Kind, s.Name, s.call(0).action.Name)
	_, err := s.open(t, call+"probe.between()\n"+call, module).run(nil)
	return err
}

// checkHosts dials the resource's server, and then one of the test's own that the config does not name.
func (s suite) checkHosts(t *testing.T) {
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	reach := func(address string) error {
		return s.probe(t, func(ctx context.Context, service *guard.Service) error {
			conn, err := service.DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		}, func(context.Context) {})
	}
	if err := reach(s.Address); err != nil {
		t.Errorf("%s cannot reach its own server: %v", s.Name, err)
	}
	if reach(stranger.Addr().String()) == nil {
		t.Errorf("%s reached a port that the config does not name: Lookup must give each host with its port", s.Name)
	}
}

// checkKeptService keeps a service and its connection, as a pool does. They must work in a later call, but not before it.
func (s suite) checkKeptService(t *testing.T) {
	var (
		kept *guard.Service
		conn net.Conn
	)
	// One letter is not a whole message in any protocol, so the server goes on waiting.
	send := func() error {
		_, err := conn.Write([]byte("x"))
		return err
	}
	err := s.probe(t, func(ctx context.Context, service *guard.Service) (err error) {
		conn, err = guard.Keep(service, "probe", func() (net.Conn, error) {
			kept = service
			return service.DialContext(ctx, "tcp", s.Address)
		})
		if err != nil {
			return err
		}
		return send()
	}, func(ctx context.Context) {
		if second, err := kept.DialContext(ctx, "tcp", s.Address); err == nil {
			second.Close()
			t.Error("a kept service dialled between two calls")
		}
		if send() == nil {
			t.Error("a kept connection sent data between two calls")
		}
	})
	if err != nil {
		t.Errorf("a kept connection must work in each call: %v", err)
	}
}
