package safefile

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

func quietly(int64) error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, dir string) string {
	entries, err := list(dir)
	must(t, err)
	var all []string
	for _, e := range entries[1:] {
		all = append(all, e.name)
	}
	return strings.Join(all, " ")
}

func TestAnAppendThatDoesNotFitAddsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(path, []byte("old\n"), 0o600))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	signal.Ignore(syscall.SIGXFSZ)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	n, err := Append(path, strings.Repeat("row\n", 1<<19))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if text, _ := os.ReadFile(path); n != 0 || !errors.Is(err, syscall.EFBIG) || string(text) != "old\n" {
		t.Errorf("%d bytes stay, of %d in the file: %v", n, len(text), err)
	}
}

func TestSweepRemovesOnlyTheFilesOfKilledRuns(t *testing.T) {
	lists, dir := t.TempDir(), t.TempDir()
	live, killed := &Temps{Dir: lists}, &Temps{Dir: lists}
	mine, err := live.Beside(dir + "/a")
	must(t, errors.Join(err, os.WriteFile(mine, nil, 0o600)))
	left, err := killed.Beside(dir + "/b")
	must(t, errors.Join(err, os.MkdirAll(left+"/below", 0o700), killed.list.Close()))
	if (&Temps{Dir: lists}).Sweep(); dir+names(t, dir) != mine {
		t.Errorf("left %q, want only %s", names(t, dir), mine)
	}
	if live.Close(); names(t, lists) != "" {
		t.Errorf("lists stay: %s", names(t, lists))
	}
}

func TestAMoveToAnotherFileSystemCanBeStoppedAnywhere(t *testing.T) {
	far, err := os.MkdirTemp("/dev/shm", "wfa-test")
	if err != nil {
		t.Skip("there is no /dev/shm")
	}
	defer os.RemoveAll(far)
	from, to, temps := t.TempDir()+"/src", far+"/dst", &Temps{Dir: t.TempDir()}
	defer temps.Close()
	tree := fstest.MapFS{"a": {Data: []byte("one")}, "sub/b": {Data: []byte("two")}, "z": {Data: []byte("a"), Mode: os.ModeSymlink}}
	must(t, os.CopyFS(from, tree))
	whole, full := names(t, from), errors.New("no room")
	for room := 0; ; room++ {
		left := room
		err := temps.Move(from, to, func(int64) error {
			if left--; left < 0 {
				return full
			}
			return nil
		})
		if err == nil {
			break
		}
		if !errors.Is(err, full) || names(t, from) != whole || names(t, far) != "" {
			t.Fatalf("stopped at %d by %v, with %q and %q", room, err, names(t, from), names(t, far))
		}
	}
	if _, err := os.Lstat(from); err == nil || names(t, to) != whole {
		t.Fatalf("moved %q, and the original gives %v", names(t, to), err)
	}
	must(t, os.CopyFS(from, fstest.MapFS{"a": tree["a"]}))
	if !HalfMoved(from, to, quietly) {
		t.Error("the rest of the original is not recognised")
	}
	if must(t, os.WriteFile(from+"/a", []byte("One"), 0o600)); HalfMoved(from, to, quietly) {
		t.Error("a file with other content counts as moved")
	}
}
