package json

import (
	"reflect"
	"testing"
)

// The meter reads the library's private fields. This fails if a new version lays them out otherwise.
func TestMeterSeesTheLibrarysStacks(t *testing.T) {
	p, err := compile("\ndef f: if . == 0 then 0 else (. - 1 | f) + 1 end; f")
	if err != nil {
		t.Fatal(err)
	}
	*p.meter = newMeter(t.Context())
	p.meter.running = p.code.RunWithContext(p.meter, 100_000)
	if got, _ := p.meter.running.Next(); got != 100_000 {
		t.Fatalf("got %v", got)
	}
	if got := largestSlice(reflect.ValueOf(p.meter.running).Elem()); got < 100_000*slotSize {
		t.Errorf("the largest stack takes %d bytes", got)
	}
}
