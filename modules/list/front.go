package list

import (
	"context"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// front is a list of which a call may need only the start, so it is not copied.
type front struct{ list luart.Value }

// UnmarshalLuaContext implements [luart.ContextUnmarshaler].
func (f *front) UnmarshalLuaContext(_ context.Context, v luart.Value) error {
	if f.list = v; v.Kind() == luart.KindList && !hasFields(v) {
		return nil
	}
	return luart.Unpack(v, new([]luart.Value))
}

func hasFields(v luart.Value) bool {
	for range v.Fields() {
		return true
	}
	return false
}

func (f front) item(i int) (luart.Value, error) {
	item := f.list.Index(i)
	if item.Kind() == luart.KindNil {
		return item, effect.Faultf(effect.KindArgument, `item %d of argument "items" is nil`, i+1)
	}
	return item, nil
}

type findArgs struct {
	Items front    `arg:"items" type:"any[]"`
	Key   selector `arg:"key,optional" type:"string|integer|fun(item: any): any"`
}

func find(ctx context.Context, a findArgs) (luart.Value, error) {
	for i := range a.Items.list.Len() {
		item, err := a.Items.item(i)
		if err != nil {
			return item, err
		}
		if key, err := a.Key.of(ctx, item, i); err != nil || key.Truthy() {
			return item, err
		}
	}
	return luart.Value{}, nil
}

type takeArgs struct {
	Items front `arg:"items" type:"any[]"`
	Count uint  `arg:"count"`
}

func take(_ context.Context, a takeArgs) (_ luart.Value, err error) {
	items := make([]luart.Value, min(a.Count, uint(a.Items.list.Len())))
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = a.Items.item(i)
	}
	return luart.List(items...), err
}
