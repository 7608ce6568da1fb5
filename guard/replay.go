package guard

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"io"
	"os"
	"reflect"

	"github.com/cespare/xxhash/v2"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/mask"
)

// replay keeps all that a script learns from outside, masked, for as long as
// the run could be resumed or undone. In the file, each replayEntry is in gob
// and followed by its body: the texts of the result, and then the rest in a gob
// of its own. Texts stay out of gob, which would copy them whole.
type replay struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	// clock is the latest reading, held back while further ones may equal it.
	clock *replayEntry
	// kept adds up the sizes of the large results in the file.
	kept int
}

// A run keeps up to maxKept bytes of the results that are larger than smallResult.
const (
	smallResult = 64 << 10
	maxKept     = 256 << 20
)

type entryKind uint8

const (
	entryEffect   entryKind = iota
	entryValue              // a sleep, or a read or commit of the state
	entryClock              // Count readings of the clock in the scope Key, from number First
	entryTurn               // a parallel task went on
	entryTask               // the task with the scope Key failed
	entryScrubbed           // a wrapped secret was overwritten in the entries so far
	entryDiverged           // a person let the script go on without the effects so far
	entryTimeout            // an attempt at a step ran out of time after Count turns
	entryRejected           // a module could not use the result of the effect Key
	entryBase               // the store had a value with this Digest under the key Summary of the state
	entryCommit             // the run was about to commit such a value
	entryMask               // a result holds Token
)

type replayEntry struct {
	Kind                       entryKind
	Key, Call, Summary, Within string
	Digest                     uint64
	// Place is the line of the call, and Whole the first key of a call that passes the gate several times.
	Tab, Place, Whole string
	// Files are the real paths that the effect names.
	Files []string
	// Cut marks a failure that came when the run was already ending.
	Cut bool
	// Opens marks a browser call that loads a page, and Poor a result that would be a failure unless check = false.
	Changes, Browser, Opens, Poor bool
	// Again marks a result that was not kept, and Assumed one that is empty because a person vouched for the effect.
	Again, Assumed bool
	// From is the number, counting from 1, of an earlier run's entry that this one stands for.
	From  int
	Fault *effect.Fault
	// Sizes has the length of each text: the result itself if it is a string, or else its exported string fields.
	Sizes []int
	// Rest is the length of what follows the texts, and Sum the hash of the whole body.
	Rest int
	Sum  uint64

	First, Count int
	Millis       int64
	Token        *mask.Token
}

// remember adds an entry, with the result that a pointer leads to if there is one.
// An effect's is written out at once, and any other before the next change is made.
func (g *Run) remember(entry replayEntry, result any) error {
	return g.withReplay(func(r *replay) error {
		err := r.write(entry, result)
		if err == nil && (entry.Kind == entryEffect || entry.Kind == entryTimeout) {
			err = r.flush()
		}
		return err
	})
}

func (g *Run) withReplay(use func(*replay) error) (err error) {
	if g.journal == nil || g.mode == ModeDry {
		return nil
	}
	g.telling.Lock()
	defer g.telling.Unlock()
	r := &g.replay
	if r.file == nil {
		if r.file, err = g.journal.File(replayFile); err != nil {
			return g.stop(storageFault(err))
		}
		r.buffer = bufio.NewWriter(r.file)
		r.encoder = gob.NewEncoder(r.buffer)
	}
	for _, token := range g.masker.Unsaved() {
		err = cmp.Or(err, r.write(replayEntry{Kind: entryMask, Token: &token}, nil))
	}
	if err := cmp.Or(err, use(r)); err != nil {
		return g.stop(storageFault(err))
	}
	return nil
}

// flushReplay writes out what a change that is about to be made may depend on.
func (g *Run) flushReplay() error { return g.withReplay((*replay).flush) }

func (r *replay) flush() error {
	if err := r.writeClock(); err != nil {
		return err
	}
	return r.buffer.Flush()
}

func (r *replay) writeClock() error {
	held := r.clock
	if r.clock = nil; held == nil {
		return nil
	}
	return r.encoder.Encode(held)
}

func (r *replay) write(entry replayEntry, result any) error {
	if err := r.writeClock(); err != nil {
		return err
	}
	var texts []string
	if entry.Fault == nil && result != nil {
		var rest reflect.Value
		texts, rest = splitResult(reflect.ValueOf(result).Elem())
		for _, text := range texts {
			entry.Sizes = append(entry.Sizes, len(text))
		}
		plain := true
		if rest.IsValid() && !rest.IsZero() {
			var encoded bytes.Buffer
			plain = encodeResult(&encoded, rest) // the effect has happened, so the run goes on either way
			texts, entry.Rest = append(texts, encoded.String()), encoded.Len()
		}
		if !plain || entry.Kind == entryEffect && !r.makeRoom(texts) {
			texts, entry.Sizes, entry.Rest, entry.Again = nil, nil, 0, true
		}
		entry.Sum = hashOf(texts...)
	} else if entry.Fault != nil {
		entry.Fault = entry.Fault.Clipped()
	}
	err := r.encoder.Encode(&entry)
	for _, text := range texts {
		_, err = r.buffer.WriteString(text) // the buffer keeps its first error
	}
	return err
}

// makeRoom reports whether the file may keep a result that consists of the texts.
func (r *replay) makeRoom(texts []string) bool {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if size > smallResult {
		if r.kept+size > maxKept {
			return false
		}
		r.kept += size
	}
	return true
}

// splitResult returns the texts of a result, and a copy without them if anything is left.
func splitResult(result reflect.Value) (texts []string, rest reflect.Value) {
	if result.Kind() != reflect.String && result.Kind() != reflect.Struct {
		return nil, result
	}
	rest = reflect.New(result.Type()).Elem()
	rest.Set(result)
	for _, field := range textsOf(rest) {
		texts = append(texts, field.String())
		field.SetString("")
	}
	return texts, rest
}

func textsOf(result reflect.Value) (fields []reflect.Value) {
	if result.Kind() == reflect.String {
		return []reflect.Value{result}
	}
	for i := 0; result.Kind() == reflect.Struct && i < result.NumField(); i++ {
		if field := result.Field(i); field.Kind() == reflect.String && field.CanSet() {
			fields = append(fields, field)
		}
	}
	return fields
}

func (r *replay) close() {
	_ = r.flush() // no change depends on what is left
	r.file.Close()
}

// readReplay returns the entries of a file, up to any that is torn.
func readReplay(file *os.File) ([]*recalled, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// gob reads no further than a message from a reader that has ReadByte.
	unread := &io.LimitedReader{R: file, N: info.Size()}
	from := bufio.NewReaderSize(unread, 64<<10)
	var entries []*recalled
	for decoder := gob.NewDecoder(from); ; {
		e := &recalled{file: file}
		if decoder.Decode(&e.replayEntry) != nil {
			return entries, nil //nolint:nilerr // the file ends here, whole or torn
		}
		e.at = info.Size() - unread.N - int64(from.Buffered())
		for _, size := range append(e.Sizes, e.Rest) {
			if _, err := from.Discard(size); err != nil {
				return entries, nil //nolint:nilerr // the process died while it wrote
			}
		}
		entries = append(entries, e)
	}
}

// restore fills in the result that a pointer leads to. It reports false if the body is not as it was written.
func (e *recalled) restore(result any) bool {
	if e.Fault != nil || e.Assumed || result == nil {
		return true
	}
	size := e.Rest
	for _, n := range e.Sizes {
		size += n
	}
	body := make([]byte, size)
	value := reflect.ValueOf(result).Elem()
	if _, err := e.file.ReadAt(body, e.at); err != nil || xxhash.Sum64(body) != e.Sum || len(textsOf(value)) != len(e.Sizes) {
		return false
	}
	// An earlier release kept no place, and its masks cannot be turned back.
	if e.Kind == entryEffect && e.Place == "" && bytes.Contains(body, []byte("[secret ")) {
		e.Again = true
		return false
	}
	if e.Rest > 0 && !decodeResult(bytes.NewReader(body[size-e.Rest:]), result) {
		return false
	}
	for i, field := range textsOf(value) {
		field.SetString(string(body[:e.Sizes[i]]))
		body = body[e.Sizes[i]:]
	}
	return true
}
