package journal

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Reader is a journal as it was when opened. It stays readable after a fold removes it.
type Reader struct {
	Name string
	Size int64
	// Live says that a process is still writing the journal.
	Live bool
	// Folded is how many records Forward and Backward pass over, because an unfinished fold put them in the chain.
	Folded int
	file   *os.File
}

// stretchSize is about how much of a journal Backward holds in memory.
const stretchSize = 64 << 10

// Open opens a journal. It keeps a shared lock on a journal that is not live, so that a run which has made
// the file but not yet locked it cannot write there.
func (dir Dir) Open(name string) (*Reader, error) {
	file, err := disk.Open(dir.root.Path(disk.JournalsDir, name))
	if err != nil {
		return nil, err
	}
	err = disk.Lock(file, disk.Shared|disk.NoWait)
	j := &Reader{Name: name, file: file, Live: errors.Is(err, disk.ErrLocked)}
	if err == nil || j.Live {
		var info os.FileInfo
		if info, err = file.Stat(); err == nil {
			j.Size = info.Size()
			return j, nil
		}
	}
	_ = disk.Release(file)
	return nil, err
}

// Unlock gives up the lock that [Dir.Open] took.
func (j *Reader) Unlock() error { return disk.Lock(j.file, disk.Unlocked) }

// Close ends the reading.
func (j *Reader) Close() { _ = disk.Release(j.file) }

// Read visits every record with its offset. For each run that died with no end record it adds
// one, at offset j.Size, which is the same on every reading.
func (j *Reader) Read(visit func(r *Record, offset int64) error) error {
	open := map[string]Record{}
	var last time.Time
	end, err := readFrames(j.file, 0, j.Size, func(r *Record, offset int64) error {
		switch last = r.Time; r.Kind {
		case KindRunStart:
			open[r.Run] = *r
		case KindRunEnd:
			delete(open, r.Run)
		}
		return visit(r, offset)
	})
	if err != nil || j.Live {
		return err
	}
	if torn, err := disk.OnlyTornAfter(j.file, end, j.Size); err != nil || !torn {
		return cmp.Or(err, disk.Damagef(j.file.Name(), "has a record at byte %d that was changed", end))
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		start := open[id]
		end := Record{
			Time: last, Kind: KindRunEnd, Run: id, Workflow: start.Workflow, Path: start.Path,
			Status: StatusInterrupted, Error: "wfa stopped before the run ended",
		}
		if err := visit(&end, j.Size); err != nil {
			return err
		}
	}
	return nil
}

// Forward visits the records that are not in the chain, oldest first.
func (j *Reader) Forward(visit func(r *Record, offset int64) error) error {
	seen := 0
	return j.Read(func(r *Record, offset int64) error {
		if seen++; seen <= j.Folded {
			return nil
		}
		return visit(r, offset)
	})
}

// Backward visits the same records newest first, holding one stretch of the file at a time.
func (j *Reader) Backward(visit func(*Record) error) error {
	var starts []int64
	var stretch []Record
	err := j.Forward(func(r *Record, offset int64) error {
		if offset < j.Size && (starts == nil || offset-starts[len(starts)-1] >= stretchSize) {
			starts, stretch = append(starts, offset), stretch[:0]
		}
		stretch = append(stretch, *r)
		return nil
	})
	for i := len(starts) - 1; err == nil; i-- {
		for at := range slices.Backward(stretch) {
			if err := visit(&stretch[at]); err != nil {
				return err
			}
		}
		if i <= 0 {
			break
		}
		stretch = stretch[:0]
		_, err = readFrames(j.file, starts[i-1], starts[i], func(r *Record, _ int64) error {
			stretch = append(stretch, *r)
			return nil
		})
	}
	return err
}

// readFrames is [disk.EachFrame] for the records of a journal.
func readFrames(file io.ReaderAt, from, to int64, visit func(r *Record, offset int64) error) (end int64, err error) {
	var r Record
	return disk.EachFrame(file, from, to, func(body string, offset int64) error {
		r = Record{}
		d := disk.Decoder{Rest: body}
		if DecodeRecord(&d, &r); d.Err != nil {
			return d.Err
		}
		return visit(&r, offset)
	})
}

// Repair keeps the records of each damaged journal that come before the damage.
func (dir Dir) Repair(r *disk.Repair) error {
	all, err := dir.Names()
	for _, name := range all {
		if err == nil {
			err = disk.UnlessMissing(dir.repair(r, name))
		}
	}
	return err
}

func (dir Dir) repair(r *disk.Repair, name string) error {
	j, err := dir.Open(name)
	if err != nil {
		return err
	}
	defer j.Close()
	pass := func(*Record, int64) error { return nil }
	if err := j.Read(pass); !disk.IsDamage(err) {
		return err
	}
	end, _ := readFrames(j.file, 0, j.Size, pass)
	data, err := disk.ReadFile(j.file.Name())
	if err == nil {
		err = r.SetAside(j.file.Name())
	}
	if err != nil {
		return err
	}
	r.Say("set journal %s aside: the audit keeps its records up to the damage", name)
	return dir.root.WriteFile(filepath.Join(disk.JournalsDir, name), data[:end])
}
