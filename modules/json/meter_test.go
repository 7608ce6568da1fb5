package json

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect/pinned"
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

func TestTheLibraryIsThePinnedOne(t *testing.T) {
	version, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", library().Module).Output()
	if err != nil || strings.TrimSpace(string(version)) != library().Version {
		t.Errorf("go.mod has the version %s: %v", version, err)
	}
	if got := pinned.Layout(library().Module, library().Types...); got != library().Layout {
		t.Errorf("the layout is %s", got)
	}
}
