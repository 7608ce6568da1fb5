package guard

import (
	"encoding/gob"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

// registerValues tells gob of the types that rows and documents hold in their interface values.
var registerValues = sync.OnceFunc(func() {
	for _, value := range []any{time.Time{}, time.Duration(0), json.Number(""), []any{}, map[string]any{}, []map[string]any{}, map[string]string{}} {
		gob.Register(value)
	}
})

// checkResult refuses, before the effect, a type of result that could never be kept for a resume.
func checkResult[R any]() error {
	t := reflect.TypeFor[R]()
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() == reflect.Chan || t.Kind() == reflect.Func || t.Kind() == reflect.UnsafePointer {
		return effect.Faultf(effect.KindUsage, "the result of an effect must be plain data, and %s is not", reflect.TypeFor[R]())
	}
	return nil
}

// encodeResult reports false if a value holds something that gob does not know. A resumed run then does without it.
func encodeResult(w io.Writer, value reflect.Value) bool {
	registerValues()
	return gob.NewEncoder(w).EncodeValue(value) == nil
}

// decodeResult fills in the value that result points at, and reports whether it could.
func decodeResult(r io.Reader, result any) bool {
	registerValues()
	return gob.NewDecoder(r).Decode(result) == nil
}

// holdsText reports whether the result that a pointer leads to has any text in it.
func holdsText(result any) bool {
	value := reflect.ValueOf(result).Elem()
	texts := textsOf(value)
	return slices.ContainsFunc(texts, func(text reflect.Value) bool { return text.Len() > 0 }) || texts == nil && !value.IsZero()
}
