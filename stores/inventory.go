package stores

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4/y"
	"github.com/google/renameio/v2"
)

// inventory lists what must be on a shelf, by volume number. Badger keeps no such record: it takes
// a manifest that was cut short for a whole one.
//
// It is written only after all that it lists is on the disk. So a crash can leave more on the
// shelf than is listed, but never less, and less is damage.
type inventory map[int]listing

// listing is a volume's generation and its encoded files, which only a reader of that volume decodes.
type listing struct {
	generation int
	files      string
}

// fileSum describes a file of a volume. Such a file may grow, and never changes otherwise.
type fileSum struct {
	size int64
	// start is the CRC-32C of the first logHeader bytes, and whole that of all size bytes.
	start, whole uint32
}

// logHeader is the size of an empty value log. It holds random bytes, which tell one log from another.
const logHeader = 20

func (s shelf) inventoryPath() string { return s.dir + ".inventory" }

// readInventory returns an empty one for a store of a format that had none.
func (s shelf) readInventory() (inventory, error) {
	body, err := readFrameFile(s.inventoryPath())
	listed := inventory{}
	for d := (decoder{rest: body}); d.rest != ""; {
		number := int(d.number())
		listed[number] = listing{generation: int(d.number()), files: d.take(d.number())}
	}
	return listed, err
}

// writeInventory needs the exclusive lock. It does not sync the folder, since the inventory that
// a power cut would bring back still holds, unless this one lists less.
func (s shelf) writeInventory(listed inventory) error {
	frame := make([]byte, frameHeader)
	for _, number := range slices.Sorted(maps.Keys(listed)) {
		l := listed[number]
		frame = append(appendNumbers(frame, uint64(number), uint64(l.generation), uint64(len(l.files))), l.files...)
	}
	closeFrame(frame)
	return renameio.WriteFile(s.inventoryPath(), frame, 0o600, renameio.WithTempDir(s.dir))
}

// readFrameFile returns the body of a file that is one frame, and that every store has since format 3.
func readFrameFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if version, _ := readFormat(filepath.Dir(path)); version < formatVersion {
			return "", nil
		}
	}
	if err != nil {
		return "", unreadable(path, err)
	}
	if !isFrame(data) {
		return "", damagef(path, "is cut short or overwritten")
	}
	return string(data[frameHeader:]), nil
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// listedFiles returns what the inventory says of the volume's files, by name.
func (v volume) listedFiles() map[string]fileSum {
	files := map[string]fileSum{}
	for d := (decoder{rest: v.listed}); d.rest != ""; {
		name := d.take(d.number())
		files[name] = fileSum{size: int64(d.number()), start: uint32(d.number()), whole: uint32(d.number())}
	}
	return files
}

// checkListed fails if a listed file is missing or shorter than it was, or if one that thorough picks has changed.
func (v volume) checkListed(thorough func(name string) bool) error {
	files := v.listedFiles()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path, want := filepath.Join(v.dir(), name), files[name]
		info, err := os.Stat(path)
		if err != nil {
			return unreadable(path, err)
		}
		if info.Size() < want.size {
			return damagef(path, "is cut short, from %d bytes to %d", want.size, info.Size())
		}
		if !thorough(name) {
			continue
		}
		if got, err := checksum(path, want.size); err != nil {
			return unreadable(path, err)
		} else if got != want.whole {
			return damagef(path, "was changed or replaced")
		}
	}
	return nil
}

// list encodes the files that make up the volume now. Only those that are new or have grown are read.
func (v volume) list() (listing, error) {
	needed, err := v.neededFiles()
	if err != nil {
		return listing{}, err
	}
	known := v.listedFiles()
	var b []byte
	for _, info := range needed {
		name, path := info.Name(), filepath.Join(v.dir(), info.Name())
		sum := known[name]
		if sum.size != info.Size() {
			sum.size = info.Size()
			if sum.start, err = checksum(path, logHeader); err == nil {
				sum.whole, err = checksum(path, sum.size)
			}
			if err != nil {
				return listing{}, unreadable(path, err)
			}
		}
		b = append(appendNumbers(b, uint64(len(name))), name...)
		b = appendNumbers(b, uint64(sum.size), uint64(sum.start), uint64(sum.whole))
	}
	return listing{v.generation, string(b)}, nil
}

// checksum returns the CRC-32C of a file's first bytes.
func checksum(path string, size int64) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.New(y.CastagnoliCrcTable)
	_, err = io.Copy(sum, io.LimitReader(file, size))
	return sum.Sum32(), err
}
