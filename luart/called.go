package luart

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Called returns the name of the declared function whose context ctx derives
// from, and a table of its arguments and options by name. The caller must hold the VM's lock.
func Called(ctx context.Context) (name string, args Value) {
	c, args := callOf(ctx), NewObject(0)
	if c == nil || c.fn == nil {
		return "", args
	}
	l, given := layoutOf(c.fn.args), c.args
	var options Value
	if n := len(given); n > 0 && len(l.options) > 0 && given[n-1].Kind() == KindObject {
		if n > len(l.params) || l.params[n-1].optional && isScalar(l.params[n-1].typ) || l.params[n-1].rest {
			options, given = given[n-1], given[:n-1]
		}
	}
	for i, p := range l.params[:min(len(given), len(l.params))] {
		if args.Set(p.name, given[i]); p.rest {
			args.Set(p.name, List(given[i:]...))
		}
	}
	for key, option := range options.Fields() {
		args.Set(key, option)
	}
	return c.name, args
}

// perform calls the function with a pointer to its Go arguments, by way of [Config.Around] if that concerns it.
func (c *call) perform(args any) ([]Value, error) {
	run := func(ctx context.Context) ([]Value, error) {
		result, err := c.fn.invoke(ctx, args)
		if err != nil {
			return nil, err
		}
		return c.results(result), nil
	}
	if around := c.vm.config.Around; around != nil {
		if _, hasEffect := args.(effect.Describer); hasEffect || c.fn.Doc.Role == RoleStep {
			return around(c, run)
		}
	}
	return run(c)
}

// Written reports whether text, an argument of the declared function whose context ctx derives from, starts
// with a "~/" that stands in the script's source. The caller must hold the VM's lock.
func Written(ctx context.Context, text string) bool {
	c := callOf(ctx)
	return c != nil && c.vm.state.Written(text)
}
