package flow

import (
	"cmp"
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/luart"
)

const (
	defaultLimit = 8
	maxLimit     = 1000
)

type mapArgs struct {
	List  []luart.Value  `arg:"list"`
	Task  luart.Function `arg:"fn"`
	Limit *int           `opt:"limit" help:"how many tasks at once, up to 1000; 8 by default"`
}

func parallelMap(ctx context.Context, a mapArgs) (luart.Value, error) {
	limit := *cmp.Or(a.Limit, new(defaultLimit))
	if limit < 1 || limit > maxLimit {
		return luart.Value{}, effect.Faultf(effect.KindArgument, "limit must be from 1 to %d", maxLimit)
	}
	results := make([]luart.Value, len(a.List))
	err := runner.Fork{Count: len(a.List), Limit: limit, Acquire: luart.Acquire, Release: luart.Release, Task: func(ctx context.Context, i int) error {
		values, err := a.Task.Call(ctx, a.List[i], luart.Int(int64(i+1)))
		if results[i] = luart.Bool(false); len(values) > 0 && values[0].Kind() != luart.KindNil {
			results[i] = values[0]
		}
		return err
	}}.Run(ctx)
	if err != nil {
		return luart.Value{}, err
	}
	return luart.List(results...), nil
}
