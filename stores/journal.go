package stores

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Journal is the record of one live run. Its methods may be called from many goroutines.
type Journal struct {
	store          *Store
	id             string
	workflow, path string
	file           *os.File

	writing sync.Mutex
	size    int64
	ended   bool
	frame   []byte

	syncing sync.Mutex
	synced  int64
	syncErr error
}

// idDigits are in sorting order and leave out letters that are mistaken for others.
const idDigits = "0123456789abcdefghjkmnpqrstvwxyz"

// idTime is the part of an id that sorts by time, to the millisecond.
func idTime(t time.Time) string {
	var digits [9]byte
	for i, ms := len(digits)-1, max(t.UnixMilli(), 0); i >= 0; i, ms = i-1, ms/32 {
		digits[i] = idDigits[ms%32]
	}
	return string(digits[:])
}

func newID(t time.Time) string {
	var tail [6]byte
	rand.Read(tail[:])
	for i, b := range tail {
		tail[i] = idDigits[b%32]
	}
	return idTime(t) + "-" + string(tail[:])
}

// Begin starts a run and writes start as its first record. The run counts as live until End is
// called or this process dies.
func (s *Store) Begin(start Record) (*Journal, error) {
	start.Kind = KindRunStart
	if start.Time.IsZero() {
		start.Time = time.Now()
	}
	_ = s.upgrade() // a journal is the same in every format
	j, err := s.newJournal(start.Time, os.O_RDWR)
	if err != nil {
		return nil, fault(err)
	}
	j.workflow, j.path = start.Workflow, start.Path
	if err := j.Append(start); err != nil {
		j.discard()
		return nil, err
	}
	return j, nil
}

// Log durably adds records that belong to no live run. They may also be whole runs, with Run set.
func (s *Store) Log(records ...Record) error {
	_ = s.upgrade() // a journal is the same in every format
	j, err := s.log(records)
	if err != nil {
		return fault(err)
	}
	s.foldIfDue(j.size)
	return nil
}

func (s *Store) log(records []Record) (*Journal, error) {
	j, err := s.newJournal(time.Now(), os.O_WRONLY)
	if err != nil {
		return nil, err
	}
	if err = j.write(records...); err == nil {
		err = j.Sync()
	}
	if err != nil {
		j.discard()
		return nil, err
	}
	j.leaveReceipt()
	return j, release(j.file)
}

// newJournal makes a locked file. Only a live run has its own open for both reading and writing: see [IsJournal].
func (s *Store) newJournal(at time.Time, access int) (*Journal, error) {
	for {
		j := &Journal{store: s, id: newID(at)}
		var err error
		if j.file, err = os.OpenFile(s.path(journalsDir, j.id), access|os.O_CREATE|os.O_EXCL, 0o600); errors.Is(err, os.ErrNotExist) {
			return nil, unreadable(s.path(journalsDir), err)
		} else if err != nil {
			return nil, err
		}
		var stat unix.Stat_t
		if err = flock(j.file, exclusive); err == nil {
			err = onDescriptor(j.file, func(fd int) error { return unix.Fstat(fd, &stat) })
		}
		if err == nil && stat.Nlink > 0 {
			return j, nil
		}
		// With no error, a fold took the file for a dead run's before it was locked.
		j.discard()
		if err != nil {
			return nil, err
		}
	}
}

func (j *Journal) discard() {
	_ = os.Remove(j.file.Name())
	_ = release(j.file)
}

// ID returns the run's id. Ids sort by time, and the part after the hyphen serves as a short form.
func (j *Journal) ID() string { return j.id }

// Append adds a record, filling Run, Workflow, Path and Time where they are empty. The record
// then survives the death of the process; Sync makes it survive that of the machine.
func (j *Journal) Append(r Record) error {
	r.Run, r.Workflow, r.Path = cmp.Or(r.Run, j.id), cmp.Or(r.Workflow, j.workflow), cmp.Or(r.Path, j.path)
	return fault(j.write(r))
}

func (j *Journal) write(records ...Record) (err error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.ended {
		return effect.Faultf(effect.KindStorage, "run %s has ended and takes no more records", j.id)
	}
	j.frame = j.frame[:0]
	for _, r := range records {
		if r.Time.IsZero() {
			r.Time = time.Now()
		}
		if j.frame, err = appendFrame(j.frame, &r); err != nil {
			return err
		}
	}
	if _, err := j.file.WriteAt(j.frame, j.size); err != nil {
		// If this fails too, the next write still lands on top of the torn frame.
		_ = j.file.Truncate(j.size)
		return err
	}
	j.size += int64(len(j.frame))
	return nil
}

// Overwrite passes the texts and the detail of every record so far through blot,
// which keeps their length, and writes back in place the records that it changes.
func (j *Journal) Overwrite(blot func(string) string) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	changed := false
	_, err := readFrames(j.file, 0, j.size, func(r *Record, offset int64) (err error) {
		touched := false
		detail := string(r.Detail)
		for _, text := range []*string{&r.Key, &r.Step, &r.Summary, &r.Site, &r.Error, &detail} {
			blotted := blot(*text)
			*text, touched = blotted, touched || blotted != *text
		}
		if !touched {
			return nil
		}
		if r.Detail = []byte(detail); detail != "" && !json.Valid(r.Detail) { // a number was blotted
			r.Detail = fmt.Appendf(nil, "%-*s", len(detail), "{}")
		}
		if j.frame, err = appendFrame(j.frame[:0], r); err == nil {
			_, err = j.file.WriteAt(j.frame, offset)
		}
		changed = true
		return err
	})
	if err == nil && changed {
		err = syncData(j.file)
	}
	return fault(err)
}

func (j *Journal) written() int64 {
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.size
}

// Sync returns once every record appended before the call is on the disk. Callers that overlap
// share one sync. A failure is final, since the kernel may have dropped the unwritten pages.
func (j *Journal) Sync() error {
	wanted := j.written()
	j.syncing.Lock()
	defer j.syncing.Unlock()
	if j.syncErr == nil && j.synced < wanted {
		reached := j.written()
		flush := syncData
		if j.synced == 0 {
			flush = syncNew
		}
		j.synced, j.syncErr = reached, fault(flush(j.file))
	}
	return j.syncErr
}

// File opens a file kept with the run for reading and writing, at its start, making it if need
// be. The caller closes it.
func (j *Journal) File(name string) (*os.File, error) {
	if !filepath.IsLocal(name) {
		return nil, effect.Faultf(effect.KindStorage, "%q cannot name a file of a run", name)
	}
	path := j.store.RunFile(j.id, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fault(err)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	return f, fault(err)
}

// RunFile returns the path of a file kept with a run. It may never have been made, or be pruned.
func (s *Store) RunFile(id, name string) string { return s.path(runsDir, id, name) }

// End writes the run's last record, without a sync, and closes the journal. If the record cannot
// be written, the run shows as interrupted.
func (j *Journal) End(last Record) error {
	last.Kind = KindRunEnd
	return cmp.Or(j.Append(last), j.Close())
}

// Close lets the journal be folded. A run whose records may yet be overwritten
// appends its last record itself, and closes later.
func (j *Journal) Close() error {
	j.writing.Lock()
	again := j.ended
	j.ended = true
	j.writing.Unlock()
	if again {
		return nil
	}
	j.syncing.Lock()
	j.leaveReceipt()
	err := release(j.file)
	j.syncing.Unlock()
	j.store.foldIfDue(j.written())
	return fault(err)
}
