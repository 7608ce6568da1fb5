package stores

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
)

// A cache file is a CRC-32, the serial number of badger's last update when the file was written,
// a byte that is 1 if badger has the document, and the document. The CRC also covers the key.
const cacheHeader = 13

// Get returns a document, or nil if there is none. It usually takes no lock, and reads only the
// change log and then a cache file. That counts only if the log goes on from its serial number,
// so one that is older, damaged or missing only costs a visit to badger.
func (s *Store) Get(t Table, key string) (value []byte, err error) {
	full, logged, gone, text := t.key(key), false, false, ""
	// A writer at work can make the log look damaged. The view below would tell.
	acknowledged, unsure := s.readSerial()
	log, torn := s.eachChange(acknowledged, func(key, value string, deleted bool) {
		if key == full {
			logged, gone, text = true, deleted, value
		}
	})
	if torn = cmp.Or(unsure, torn); torn == nil && gone {
		return nil, nil
	} else if torn == nil && logged {
		return []byte(text), nil
	}
	path := s.cachePath(full)
	data, err := os.ReadFile(path)
	if err == nil && torn == nil && len(data) >= cacheHeader && binary.BigEndian.Uint32(data) == cacheSum(full, data) && decodeSerial(data[4:12]) == log.base {
		if data[12] == 0 {
			return nil, nil
		}
		return data[cacheHeader:], nil
	}
	err = s.View(func(tx *Tx) (err error) {
		value, err = tx.Get(t, key)
		if _, logged := tx.recent(full); err != nil || logged {
			return err
		}
		data := append(make([]byte, cacheHeader, cacheHeader+len(value)), value...)
		if binary.BigEndian.PutUint64(data[4:], tx.storedSerial); value != nil {
			data[12] = 1
		}
		binary.BigEndian.PutUint32(data, cacheSum(full, data))
		if errors.Is(os.WriteFile(path, data, 0o600), fs.ErrNotExist) {
			_ = os.Mkdir(s.path(cacheDir), 0o700) // for the next reader
		}
		return nil
	})
	return value, err
}

func cacheSum(key string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, data[4:])
}

func (s *Store) cachePath(key string) string {
	sum := sha256.Sum256([]byte(key))
	return s.path(cacheDir, hex.EncodeToString(sum[:]))
}

func (s *Store) uncache(documents changes) error {
	for key := range documents {
		if err := unlessMissing(os.Remove(s.cachePath(key))); err != nil {
			return err
		}
	}
	return unlessMissing(syncDir(s.path(cacheDir)))
}
