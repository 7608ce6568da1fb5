package term

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// patience is how long a console in a hurry waits for a reader to take one piece.
	patience = time.Second
	piece    = 64 << 10
	// small is the least PIPE_BUF that POSIX allows. A pipe that is ready takes so much without blocking.
	small = 512
)

// stream writes to a file whose reader may stop reading. Its caller makes one write at a time.
type stream struct {
	file *os.File
	// hurried is nil for a stream that is never given up on, such as a file on a disk.
	hurried <-chan struct{}
	// pipe is the descriptor if the file is one, or else -1.
	pipe int32

	start   sync.Once
	pieces  chan string
	written chan struct{}
	// stalled is set while a piece that was given up on is still being written.
	stalled bool
}

func newStream(file *os.File, hurried <-chan struct{}) *stream {
	s := &stream{file: file, hurried: hurried, pipe: -1}
	switch info, err := file.Stat(); {
	case err != nil:
	case info.Mode().IsRegular(), isNull(info):
		s.hurried = nil
	case info.Mode()&os.ModeNamedPipe != 0:
		s.pipe = int32(file.Fd())
	}
	return s
}

func isNull(info os.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

// ready reports whether a write would not block, which spares the usual line the cost of a second goroutine.
// In a hurry it is not trusted, since other processes may fill the pipe meanwhile.
func (s *stream) ready(size int) bool {
	select {
	case <-s.hurried:
		return false
	default:
	}
	if s.pipe < 0 || size > small {
		return false
	}
	n, err := unix.Poll([]unix.PollFd{{Fd: s.pipe, Events: unix.POLLOUT}}, 0)
	return err == nil && n > 0
}

// write has nowhere left to report an error. A blocked write cannot be interrupted, so another goroutine makes it.
func (s *stream) write(text string) {
	if s.hurried == nil || s.ready(len(text)) {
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
