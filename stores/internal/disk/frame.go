package disk

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// FrameHeader is the size of what comes before the body of a frame: its length and its CRC-32.
const FrameHeader = 8

// CloseFrame fills in the header of a frame, which starts with [FrameHeader] bytes of room for it.
func CloseFrame(frame []byte) {
	body := frame[FrameHeader:]
	binary.BigEndian.PutUint32(frame, uint32(len(body)))
	binary.BigEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(body))
}

func frameSize(header []byte) int64 { return int64(binary.BigEndian.Uint32(header)) }

func intact(header, body []byte) bool {
	return crc32.ChecksumIEEE(body) == binary.BigEndian.Uint32(header[4:])
}

// isFrame reports whether data is exactly one whole frame.
func isFrame(data []byte) bool {
	return len(data) >= FrameHeader && frameSize(data) == int64(len(data)-FrameHeader) && intact(data[:FrameHeader], data[FrameHeader:])
}

// EndsInFrame reports whether data ends with a whole frame. It trusts no length before that, since one may be the damage.
func EndsInFrame(data []byte) bool {
	for ; len(data) > FrameHeader; data = data[1:] {
		if isFrame(data) {
			return true
		}
	}
	return false
}

// sector is the least that a disk writes at once.
const sector = 512

// OnlyTornAfter reports whether a crash can explain the bytes of a file from end, where its last whole frame ends, to size.
func OnlyTornAfter(file io.ReaderAt, end, size int64) (bool, error) {
	rest := make([]byte, size-end)
	if _, err := file.ReadAt(rest, end); err != nil {
		return true, unlessEOF(err)
	}
	return torn(rest, end), nil
}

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
	if len(rest) <= FrameHeader || bytes.HasSuffix(rest, make([]byte, FrameHeader)) {
		return true
	}
	return frameSize(rest) > int64(len(rest)-FrameHeader) && !intact(rest[:FrameHeader], rest[FrameHeader:]) && !EndsInFrame(rest)
}

// EachFrame visits the bodies of the frames between two offsets, each with its frame's offset,
// up to any that is torn. It returns where the last whole one ends.
func EachFrame(file io.ReaderAt, from, to int64, visit func(body string, offset int64) error) (end int64, err error) {
	in := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, 64<<10)))
	var header [FrameHeader]byte
	var body []byte
	for {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return from, unlessEOF(err)
		}
		size := frameSize(header[:])
		if size == 0 || size > to-from-FrameHeader {
			return from, nil
		}
		body = slices.Grow(body[:0], int(size))[:size]
		if _, err := io.ReadFull(in, body); err != nil || !intact(header[:], body) {
			return from, unlessEOF(err)
		}
		if err := visit(string(body), from); err != nil {
			return from, err
		}
		from += FrameHeader + size
	}
}

func unlessEOF(err error) error {
	return unless(errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), err)
}

// AppendText encodes a text for [Decoder.Text].
func AppendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// AppendNumbers encodes numbers for [Decoder.Number].
func AppendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// Decoder reads encoded values. Past the first fault it gives zeros and keeps Err set.
// Its texts share the memory of the whole input, so that a block costs one allocation.
type Decoder struct {
	Rest string
	Err  error
}

// Take reads n bytes.
func (d *Decoder) Take(n uint64) string {
	if n > uint64(len(d.Rest)) {
		d.Rest, d.Err = "", ErrUndecodable
		return ""
	}
	text := d.Rest[:n]
	d.Rest = d.Rest[n:]
	return text
}

// Text reads a length, and then that many bytes.
func (d *Decoder) Text() string { return d.Take(d.Number()) }

// Number reads a varint.
func (d *Decoder) Number() uint64 {
	if d.Rest != "" && d.Rest[0] < 0x80 {
		return uint64(d.Take(1)[0])
	}
	value, n := binary.Uvarint([]byte(d.Rest[:min(len(d.Rest), binary.MaxVarintLen64)]))
	if n <= 0 {
		d.Rest, d.Err = "", ErrUndecodable
		return 0
	}
	d.Rest = d.Rest[n:]
	return value
}
