package journal

import (
	"cmp"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

func TestAChildDoesNotKeepARunAlive(t *testing.T) {
	dir := In(disk.Root(t.TempDir()))
	if err := os.Mkdir(dir.root.Path(disk.JournalsDir), 0o700); err != nil {
		t.Fatal(err)
	}
	j, err := dir.Begin(Record{}, nil)
	cat := exec.Command("cat")
	input, _ := cat.StdinPipe()
	output, _ := cat.StdoutPipe()
	if err = cmp.Or(err, cat.Start()); err != nil || !dir.MayBeLive(j.ID()) {
		t.Fatalf("the run is not live: %v", err)
	}
	defer func() { _ = input.Close(); _ = cat.Wait() }()
	// An echo shows that cat is running, so its exec has closed what it inherited.
	_, sent := input.Write([]byte("x"))
	_, echoed := output.Read(make([]byte, 1))
	if err := cmp.Or(sent, echoed, j.file.Close()); err != nil || dir.MayBeLive(j.ID()) {
		t.Errorf("the run outlived its file: %v", err)
	}
}

func FuzzFrames(f *testing.F) {
	frame, _ := appendFrame(nil, &Record{Kind: KindIntent, Summary: "rsync"})
	f.Add(string(frame), "É")
	f.Fuzz(func(t *testing.T, data, text string) {
		_, _ = readFrames(strings.NewReader(data), 0, int64(len(data)), func(*Record, int64) error { return nil })
		r := Record{Time: time.Unix(1, 0), Summary: data, Error: text}
		var back Record
		d := disk.Decoder{Rest: string(AppendRecord(nil, &r, &Record{}))}
		if DecodeRecord(&d, &back); d.Err != nil || !reflect.DeepEqual(back, r) {
			t.Fatalf("%+v came back as %+v, %v", r, back, d.Err)
		}
	})
}
