package state

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// maxGone is how many items are remembered beyond those of the longest list.
const maxGone = 10_000

type unseenArgs struct {
	Key    string        `arg:"key"`
	Items  []luart.Value `arg:"items"`
	By     string        `opt:"by" help:"the field that tells items apart; by default the whole item does"`
	Forget bool          `opt:"forget" help:"true remembers this list alone, so that an item is new again when it comes back"`
}

// fingerprint is short whatever the item's size, and the same for any order of its fields.
func (a unseenArgs) fingerprint(ctx context.Context, i int) (string, error) {
	value := a.Items[i]
	if a.By != "" {
		if value = value.Get(a.By); value.Kind() == luart.KindNil || value.Kind() == luart.KindNull {
			return "", effect.Faultf(effect.KindArgument, "item %d has no field %q", i+1, a.By)
		}
	}
	text, err := setArgs{Value: value}.encode(ctx)
	if err == nil {
		// A mask differs from run to run, and must not make an item new.
		text, err = json.Marshal(unordered([]byte(guard.Redact(ctx, string(text)))))
	}
	sum := sha256.Sum256(text)
	return base64.StdEncoding.EncodeToString(sum[:12]), err
}

// memory counts items by their fingerprints. It is stored as a JSON object, the last seen first.
type memory struct {
	marks  []string
	counts map[string]int
}

func (m *memory) set(mark string, count int) {
	if m.counts[mark] == 0 {
		m.marks = append(m.marks, mark)
	}
	m.counts[mark] = count
}

func recall(ctx context.Context, key string) (memory, error) {
	m := memory{counts: map[string]int{}}
	stored, err := get(ctx, getArgs{Key: key})
	if err != nil || stored.Kind() == luart.KindNil {
		return m, err
	}
	fits := stored.Kind() == luart.KindObject
	for mark, field := range stored.Fields() {
		count, _ := field.AsNumber()
		fits = fits && count >= 1 && count == float64(int(count))
		m.set(mark, int(count))
	}
	if !fits {
		return m, effect.Faultf(effect.KindArgument, "the state holds another kind of value under %q", key).Hintf("use a key of its own")
	}
	return m, nil
}

func (m *memory) store(ctx context.Context, key string) error {
	object := luart.NewObject(len(m.marks))
	for _, mark := range m.marks {
		object.Set(mark, luart.Int(int64(m.counts[mark])))
	}
	_, err := set(ctx, setArgs{Key: key, Value: object})
	return err
}

func unseen(ctx context.Context, a unseenArgs) (luart.Value, error) {
	before, err := recall(ctx, a.Key)
	if err != nil {
		return luart.Value{}, err
	}
	now := memory{counts: make(map[string]int, len(a.Items))}
	var fresh []luart.Value
	for i, item := range a.Items {
		mark, err := a.fingerprint(ctx, i)
		if err != nil {
			return luart.Value{}, err
		}
		if now.set(mark, now.counts[mark]+1); now.counts[mark] > before.counts[mark] {
			fresh = append(fresh, item)
		}
	}
	if !a.Forget {
		// The room never shrinks, so a short answer cannot push out a long list.
		room := max(len(before.marks), len(now.marks)+maxGone)
		for _, mark := range before.marks {
			if count := now.counts[mark]; count > 0 || len(now.marks) < room {
				now.set(mark, max(count, before.counts[mark]))
			}
		}
	}
	return luart.List(fresh...), now.store(ctx, a.Key)
}
