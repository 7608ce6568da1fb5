package stores

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
)

// tables reads a closed database through badger's table package. Opening the database itself,
// even read-only, syncs its folder three times and each of its files once.
//
// It relies on how wfa writes: all that counts is in a listed table, and nothing is compressed,
// encrypted or set to expire.
type tables struct {
	volume   volume
	listed   map[string]fileSum
	manifest badger.Manifest
	files    []*z.MmapFile
	all      []*table.Table
}

// The bits of an entry's meta byte, which badger does not export.
const (
	metaDeleted = 1 << 0
	metaInLog   = 1 << 1
)

// openTables opens the tables that the manifest lists, once they agree with the inventory.
func (v volume) openTables() (*tables, error) {
	err := v.checkListed(func(name string) bool {
		return filepath.Ext(name) == "" || filepath.Ext(name) == ".sst" && v.shelf.checks == checkFirst
	})
	if err != nil {
		return nil, err
	}
	t := &tables{volume: v, listed: v.listedFiles()}
	if err := t.readManifest(); err != nil {
		return nil, err
	}
	for id := range t.manifest.Tables {
		path := table.NewFilename(id, v.dir())
		_, checked := t.listed[filepath.Base(path)]
		if err := t.add(path, v.shelf.checks == checkFirst && !checked); err != nil {
			t.close()
			return nil, err
		}
	}
	// Dropping leftovers needs no room and no writer, so readers do it too, where they may.
	if v.listed != "" {
		_ = tidy(v.dir(), t.leftover)
	}
	return t, nil
}

func (t *tables) readManifest() error {
	dir := t.volume.dir()
	path := filepath.Join(dir, badger.ManifestFilename)
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	if t.manifest, _, err = badger.ReplayManifestFile(file, 0, t.volume.shelf.options(dir)); err != nil || t.volume.listed != "" {
		return unreadable(path, err)
	}
	// With no inventory, one sign is left. A killed writer keeps a memtable log until its table is in the manifest.
	all, err := names(dir)
	if stray := slices.IndexFunc(all, t.leftover); stray >= 0 && !slices.ContainsFunc(all, isMemtableLog) {
		return damagef(path, "is cut short, and no longer lists %s", all[stray])
	}
	return err
}

// leftover picks what a killed writer left. A write is acknowledged only after Close has put it in
// a table that the manifest lists, so memtable logs and other tables hold nothing that was promised.
func (t *tables) leftover(name string) bool {
	id, isTable := table.ParseFileID(name)
	_, inManifest := t.manifest.Tables[id]
	return isTable && !inManifest || isMemtableLog(name)
}

func isMemtableLog(name string) bool { return filepath.Ext(name) == ".mem" }

func (t *tables) add(path string, checkNow bool) (err error) {
	// OpenMmapFile does not keep the cause of a failure.
	fd, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	if info, err := fd.Stat(); err != nil || info.Size() == 0 {
		fd.Close()
		return cmp.Or(err, damagef(path, "is empty"))
	}
	file, err := z.OpenMmapFileUsing(fd, 0, false)
	if err != nil {
		fd.Close()
		return err
	}
	t.files = append(t.files, file)
	defer func() {
		if recover() != nil || err != nil {
			err = damagef(path, "is cut short or overwritten")
		}
	}()
	var opts table.Options
	if t.volume.shelf.checks == checkAsRead {
		opts.ChkMode = options.OnBlockRead
	}
	opened, err := table.OpenTable(file, opts)
	if err == nil && checkNow {
		err = opened.VerifyChecksum()
	}
	t.all = append(t.all, opened)
	return err
}

// close avoids the tables' own Close, which syncs.
func (t *tables) close() {
	for _, file := range t.files {
		_ = z.Munmap(file.Data) // nothing was written
		file.Fd.Close()
	}
}

func (t *tables) get(key []byte) (value []byte, err error) {
	err = t.newest(key, key, false, func(found []byte, entry y.ValueStruct) error {
		if bytes.Equal(found, key) && entry.Meta&metaDeleted == 0 {
			stored, err := t.value(entry)
			if err != nil {
				return err
			}
			value = append([]byte{}, stored...)
		}
		return errEnough
	})
	return value, unlessEnough(err)
}

func (t *tables) scan(prefix, from []byte, reverse bool, visit func(key, value []byte) error) error {
	return unlessEnough(t.newest(prefix, startOf(prefix, from, reverse), reverse, func(key []byte, entry y.ValueStruct) error {
		if entry.Meta&metaDeleted != 0 {
			return nil
		}
		value, err := t.value(entry)
		if err != nil {
			return err
		}
		return visit(key, value)
	}))
}

// newest visits the newest version of each key with a prefix.
func (t *tables) newest(prefix, from []byte, reverse bool, visit func(key []byte, entry y.ValueStruct) error) error {
	version := uint64(math.MaxUint64)
	if reverse {
		version = 0
	}
	var damage error
	var each []y.Iterator
	for _, one := range t.all {
		// Once a volume is rewritten, each of its tables holds one stretch of the keys.
		least, most := y.ParseKey(one.Smallest()), y.ParseKey(one.Biggest())
		if bytes.Compare(most, prefix) >= 0 && bytes.Compare(least[:min(len(least), len(prefix))], prefix) <= 0 {
			each = append(each, newCursor(one, reverse, &damage))
		}
	}
	it := table.NewMergeIterator(each, reverse)
	if it == nil {
		return nil
	}
	defer it.Close()
	var key []byte
	for it.Seek(y.KeyWithTs(from, version)); it.Valid() && bytes.HasPrefix(y.ParseKey(it.Key()), prefix); {
		key = append(key[:0], y.ParseKey(it.Key())...)
		entry := it.Value()
		// A key's versions are sorted newest first.
		for it.Next(); it.Valid() && bytes.Equal(y.ParseKey(it.Key()), key); it.Next() {
			if reverse {
				entry = it.Value()
			}
		}
		if damage != nil {
			break
		}
		if err := visit(key, entry); err != nil {
			return err
		}
	}
	return damage
}

// value returns an entry's value. For a long one the entry holds the number of a value log, and
// the length and offset of a record there: two meta bytes, the lengths of key and value, an
// expiry, the key, the value and a CRC-32C.
func (t *tables) value(entry y.ValueStruct) ([]byte, error) {
	if entry.Meta&metaInLog == 0 {
		return entry.Value, nil
	}
	var at struct{ Log, Size, Offset uint32 }
	if _, err := binary.Decode(entry.Value, binary.NativeEndian, &at); err != nil || at.Size < 2+crc32.Size || at.Size > 2*maxValue {
		return nil, errUndecodable
	}
	name := fmt.Sprintf("%06d.vlog", at.Log)
	path := filepath.Join(t.volume.dir(), name)
	log, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer log.Close()
	header, record := make([]byte, logHeader), make([]byte, at.Size)
	if _, err = log.ReadAt(header, 0); err == nil {
		_, err = log.ReadAt(record, int64(at.Offset))
	}
	if err != nil {
		return nil, unreadable(path, err)
	}
	body, sum := record[:len(record)-crc32.Size], record[len(record)-crc32.Size:]
	want, listed := t.listed[name]
	if listed && crc32.Checksum(header, y.CastagnoliCrcTable) != want.start ||
		t.volume.shelf.checks != checkNever && crc32.Checksum(body, y.CastagnoliCrcTable) != binary.BigEndian.Uint32(sum) {
		return nil, damagef(path, "was changed or replaced")
	}
	_, n := binary.Uvarint(body[2:])
	size, _ := binary.Uvarint(body[2+max(n, 0):])
	if n <= 0 || size == 0 || size > uint64(len(body)) {
		return nil, errUndecodable
	}
	return body[uint64(len(body))-size:], nil
}
