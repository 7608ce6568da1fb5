package stores

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	frameHeader = 8 // the length of the body and its CRC-32
	maxRecord   = 8 << 20
)

// appendFrame encodes a record for a journal.
func appendFrame(b []byte, r *Record) ([]byte, error) {
	if len(r.Detail) > 0 && !json.Valid(r.Detail) {
		return nil, effect.Faultf(effect.KindStorage, "the detail of a %q record is not JSON", r.Kind)
	}
	start := len(b)
	b = appendRecord(append(b, make([]byte, frameHeader)...), r, &Record{})
	if size := len(b) - start - frameHeader; size > maxRecord {
		return nil, effect.Faultf(effect.KindLimit, "an audit record of %d bytes is over the limit of %d MiB", size, maxRecord>>20).
			Hintf("pass large data in a file")
	}
	closeFrame(b[start:])
	return b, nil
}

// closeFrame fills in the header for which a frame starts with room.
func closeFrame(frame []byte) {
	body := frame[frameHeader:]
	binary.BigEndian.PutUint32(frame, uint32(len(body)))
	binary.BigEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(body))
}

func frameSize(header []byte) int64 { return int64(binary.BigEndian.Uint32(header)) }

func intact(header, body []byte) bool {
	return crc32.ChecksumIEEE(body) == binary.BigEndian.Uint32(header[4:])
}

// isFrame reports whether data is exactly one whole frame.
func isFrame(data []byte) bool {
	return len(data) >= frameHeader && frameSize(data) == int64(len(data)-frameHeader) && intact(data[:frameHeader], data[frameHeader:])
}

// endsInFrame reports whether data ends with a whole frame. It trusts no length before that, since one may be the damage.
func endsInFrame(data []byte) bool {
	for ; len(data) > frameHeader; data = data[1:] {
		if isFrame(data) {
			return true
		}
	}
	return false
}

// sector is the least that a disk writes at once.
const sector = 512

// torn reports whether a crash can explain rest, which follows the last whole frame of a journal
// at the given offset. A kill leaves a frame short. A power cut can also leave sectors of zeros.
func torn(rest []byte, offset int64) bool {
	for left := rest; len(left) > 0; {
		n := min(len(left), sector-int(offset%sector))
		if len(bytes.TrimLeft(left[:n], "\x00")) == 0 {
			return true
		}
		left, offset = left[n:], 0
	}
	if len(rest) <= frameHeader || bytes.HasSuffix(rest, make([]byte, frameHeader)) {
		return true
	}
	return frameSize(rest) > int64(len(rest)-frameHeader) && !intact(rest[:frameHeader], rest[frameHeader:]) && !endsInFrame(rest)
}

// eachFrame visits the bodies of the frames between two offsets, each with its frame's offset,
// up to any that is torn. It returns where the last whole one ends.
func eachFrame(file io.ReaderAt, from, to int64, visit func(body string, offset int64) error) (end int64, err error) {
	in := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, 64<<10)))
	var header [frameHeader]byte
	var body []byte
	for {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return from, unlessTorn(err)
		}
		size := frameSize(header[:])
		if size == 0 || size > to-from-frameHeader {
			return from, nil
		}
		body = slices.Grow(body[:0], int(size))[:size]
		if _, err := io.ReadFull(in, body); err != nil || !intact(header[:], body) {
			return from, unlessTorn(err)
		}
		if err := visit(string(body), from); err != nil {
			return from, err
		}
		from += frameHeader + size
	}
}

// readFrames is eachFrame for the records of a journal.
func readFrames(file io.ReaderAt, from, to int64, visit func(r *Record, offset int64) error) (end int64, err error) {
	var r Record
	return eachFrame(file, from, to, func(body string, offset int64) error {
		r = Record{}
		d := decoder{rest: body}
		if d.record(&r); d.err != nil {
			return d.err
		}
		return visit(&r, offset)
	})
}

func unlessTorn(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
