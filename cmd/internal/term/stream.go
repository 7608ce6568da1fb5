package term

import (
	"os"
	"sync"
	"time"
)

const (
	// patience is how long a console in a hurry waits for a reader to take one piece.
	patience = time.Second
	piece    = 64 << 10
)

// stream writes to a file whose reader may stop reading. Its caller makes one write at a time.
type stream struct {
	file *os.File
	// hurried is nil for a stream that is never given up on, such as a file on a disk.
	hurried <-chan struct{}

	start   sync.Once
	pieces  chan string
	written chan struct{}
	// stalled is set while a piece that was given up on is still being written.
	stalled bool
}

func newStream(file *os.File, hurried <-chan struct{}) *stream {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		hurried = nil
	}
	return &stream{file: file, hurried: hurried}
}

// write has nowhere left to report an error. A blocked write cannot be interrupted, so another goroutine makes it.
func (s *stream) write(text string) {
	if s.hurried == nil {
		_, _ = s.file.WriteString(text)
		return
	}
	s.start.Do(func() {
		s.pieces, s.written = make(chan string), make(chan struct{}, 1)
		go func() {
			for text := range s.pieces {
				_, _ = s.file.WriteString(text)
				s.written <- struct{}{}
			}
		}()
	})
	if s.stalled {
		select {
		case <-s.written:
			s.stalled = false
		default:
		}
	}
	for text != "" && !s.stalled {
		n := min(len(text), piece)
		s.pieces <- text[:n]
		text, s.stalled = text[n:], !s.await()
	}
}

// await reports whether the reader has taken the piece.
func (s *stream) await() bool {
	select {
	case <-s.written:
		return true
	case <-s.hurried:
	}
	select {
	case <-s.written:
		return true
	case <-time.After(patience):
		return false
	}
}
