package stores

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"

	"github.com/dgraph-io/badger/v4"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	// logLimit is the size at which the change log is folded. Every reading of a document reads all of it.
	logLimit = 64 << 10
	// MaxUpdate is how many bytes of keys and documents one Update can write.
	MaxUpdate = 1 << 30
)

// changes holds documents by their full key, with nil for one that is deleted.
type changes map[string][]byte

// serialKey is the key under which each update stores its serial number. No table has this name.
const serialKey = "\x00serial"

// changeLog is the updates that badger does not have yet. Each is one frame of a plain file,
// so it costs one sync where a visit to badger costs a dozen.
//
// Updates are numbered from 1. Badger's last number, the log's numbers and the one in the serial
// file must fit together, which shows a part that is missing, cut short or older than the others.
type changeLog struct {
	documents changes
	size      int64 // of the whole frames
	// The log has the updates after base, up to last. For an empty one, both are acknowledged.
	base, last uint64
	// acknowledged is the number in the serial file. It is written after the update's sync and
	// is not synced itself, so a crash can leave it behind the log, and never ahead.
	acknowledged uint64
}

func serialFrame(serial uint64) []byte {
	frame := binary.BigEndian.AppendUint64(make([]byte, frameHeader), serial)
	closeFrame(frame)
	return frame
}

// decodeSerial gives 0 for anything but a serial number.
func decodeSerial(value []byte) uint64 {
	if len(value) != 8 {
		return 0
	}
	return binary.BigEndian.Uint64(value)
}

// readSerial returns the number of an update that was acknowledged. Without the lock it must be
// read before the log, so that it is still never ahead of that.
func (s *Store) readSerial() (uint64, error) {
	body, err := readFrameFile(s.path(serialFile))
	return decodeSerial([]byte(body)), err
}

// eachChange visits the log's changes in order. The log that it returns has no documents.
func (s *Store) eachChange(acknowledged uint64, visit func(key, value string, deleted bool)) (log changeLog, err error) {
	log.acknowledged = acknowledged
	path := s.path(changesFile)
	data, err := os.ReadFile(path)
	if unlessMissing(err) != nil {
		return log, unreadable(path, err)
	}
	log.size, err = eachFrame(bytes.NewReader(data), 0, int64(len(data)), func(body string, _ int64) error {
		d := decoder{rest: body}
		for d.rest != "" {
			key, size := d.take(d.number()), d.number()
			value := d.take(max(size, 1) - 1)
			if key == serialKey {
				serial := decodeSerial([]byte(value))
				if log.last == 0 {
					log.base = serial - 1
				} else if serial != log.last+1 {
					return errUndecodable
				}
				log.last = serial
			}
			visit(key, value, size == 0)
		}
		return d.err
	})
	switch {
	// Only the last frame can be torn. To pass over any other would undo acknowledged updates.
	case err != nil || endsInFrame(data[log.size:]):
		return log, damagef(path, "has an update at byte %d that was changed", log.size)
	case log.size == 0:
		log.base, log.last = log.acknowledged, log.acknowledged
	case log.last < log.acknowledged:
		return log, damagef(path, "is cut short or older than the rest: it ends at update %d of %d", log.last, log.acknowledged)
	}
	return log, nil
}

func (s *Store) readChanges(acknowledged uint64) (changeLog, error) {
	documents := changes{}
	log, err := s.eachChange(acknowledged, func(key, value string, deleted bool) {
		if documents[key] = nil; !deleted {
			documents[key] = []byte(value)
		}
	})
	log.documents = documents
	return log, err
}

// join fails unless the log goes on from the last update that badger has.
func (s *Store) join(log *changeLog, stored uint64) error {
	switch {
	case log.size == 0 && stored < log.acknowledged:
		return damagef(s.path(changesFile), "is missing or empty, and updates %d to %d with it", stored+1, log.acknowledged)
	case log.size == 0:
		log.base, log.last = stored, stored
	case stored < log.base:
		return damagef(s.documents.dir, "lacks updates %d to %d", stored+1, log.base)
	case stored > log.last:
		return damagef(s.path(changesFile), "is older than the rest: it ends at update %d of %d", log.last, stored)
	}
	return nil
}

// appendChanges durably adds one update. It needs the exclusive lock.
func (s *Store) appendChanges(log *changeLog, update changes) error {
	update[serialKey] = binary.BigEndian.AppendUint64(nil, log.last+1)
	frame := make([]byte, frameHeader)
	for key, value := range update {
		frame = append(binary.AppendUvarint(frame, uint64(len(key))), key...)
		if value == nil {
			frame = append(frame, 0)
		} else {
			frame = append(binary.AppendUvarint(frame, uint64(len(value))+1), value...)
		}
		if len(frame) > MaxUpdate {
			return effect.Faultf(effect.KindLimit, "more than %d GiB of documents are changed at once", MaxUpdate>>30).Hintf("change fewer at a time")
		}
	}
	closeFrame(frame)
	// There must be room to fold it too, since a long log slows every reader.
	if err := needRoom(s.dir, 2*int64(len(frame))); err != nil {
		return err
	}
	flush := syncData
	// The log is new, or its maker may have been killed before its sync.
	if log.acknowledged <= log.base {
		flush = syncNew
	}
	serial, err := os.OpenFile(s.path(serialFile), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer serial.Close()
	file, err := os.OpenFile(s.path(changesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = cutTo(file, log.size); err == nil {
		if _, err = file.Write(frame); err == nil {
			err = flush(file)
		}
	}
	if err != nil {
		return errors.Join(err, cutTo(file, log.size))
	}
	log.size, log.last = log.size+int64(len(frame)), log.last+1
	// A disk writes these few bytes of one sector whole or not at all. The update holds even if this fails.
	_, _ = serial.WriteAt(serialFrame(log.last), 0)
	maps.Copy(log.documents, update)
	return nil
}

// cutTo drops what a writer that died left of a frame.
func cutTo(file *os.File, size int64) error {
	info, err := file.Stat()
	if err != nil || info.Size() == size {
		return err
	}
	return file.Truncate(size)
}

// foldChanges moves the log into badger. It needs the exclusive lock. The log hides badger and
// the cache until it is removed, so a fold that is killed is simply done again.
func (s *Store) foldChanges(log changeLog) error {
	if len(log.documents) > 0 {
		v, err := s.documentVolume()
		if err == nil {
			err = needRoom(s.documents.dir, log.size)
		}
		if err == nil {
			err = v.write(log.documents.writeTo)
		}
		if err == nil {
			err = s.uncache(log.documents)
		}
		if err != nil {
			return err
		}
		defer s.documents.compactIfDue()
	}
	if err := os.Remove(s.path(changesFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncDir(s.dir)
}

func (c changes) writeTo(db *badger.DB) (err error) {
	batch := db.NewWriteBatch()
	defer batch.Cancel()
	for key, value := range c {
		if value == nil {
			err = batch.Delete([]byte(key))
		} else {
			err = batch.Set([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	return batch.Flush()
}
