package mask

import (
	"errors"
	"io"
	"os"
	"slices"
)

const chunkSize = 64 << 10

// window is the part of a stream that still matters: its undecided tail and,
// before that, enough to tell whether a line break is a wrap.
type window struct {
	text []byte
	// from is where the undecided tail starts.
	from int
}

// advance scans the window with p added, and then slides it. It calls found with
// each match and decided with the start of the new tail, and returns how far it slid.
func (w *window) advance(m *Masker, p []byte, final bool, found func(text string, m match), decided func(text string, end int)) (slid int) {
	w.text = append(w.text, p...)
	text := view(w.text)
	end := m.scan(text, w.from, final, func(at match) { found(text, at) })
	decided(text, end)
	slid = max(0, end-wrapWidth)
	w.text, w.from = slices.Delete(w.text, 0, slid), end-slid
	return slid
}

// filter masks a stream piece by piece.
type filter struct {
	masker *Masker
	window window
	editor editor
}

// next returns the text that p decides. It is valid until the next call.
func (f *filter) next(p []byte, final bool) []byte {
	f.editor.out = f.editor.out[:0]
	slid := f.window.advance(f.masker, p, final, f.editor.hide, f.editor.keep)
	f.editor.done -= slid
	return f.editor.out
}

// Writer returns a writer that masks what it passes to w, however a secret is
// split across writes. It holds back only a tail that could begin a secret.
// Close writes that tail, and does not close w.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return m.forPeople().Writer(w) }

// Writer is [Masker.Writer] for the view.
func (v View) Writer(w io.Writer) io.WriteCloser {
	return &writer{filter: filter{masker: v.masker, editor: editor{View: v}}, to: w}
}

type writer struct {
	filter
	to io.Writer
}

func (w *writer) Write(p []byte) (n int, err error) {
	if !w.masker.armed.Load() {
		return w.to.Write(p)
	}
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := w.pass(chunk, false); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (w *writer) Close() error { return w.pass(nil, true) }

func (w *writer) pass(p []byte, final bool) (err error) {
	if out := w.next(p, final); len(out) > 0 {
		_, err = w.to.Write(out)
	}
	return err
}

// Reader returns a reader of r's text with its secrets masked.
func (v View) Reader(r io.Reader) io.Reader {
	return &reader{filter: filter{masker: v.masker, editor: editor{View: v}}, from: r}
}

type reader struct {
	filter
	from  io.Reader
	ready []byte
	err   error
}

func (r *reader) Read(p []byte) (int, error) {
	if !r.masker.armed.Load() {
		return r.from.Read(p)
	}
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.from.Read(p[:min(len(p), chunkSize)])
		// After a failure the tail may be half a secret, and stays hidden.
		r.ready = r.next(p[:n], errors.Is(r.err, io.EOF))
		clear(p[:n])
		if n == 0 {
			break
		}
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

// Scrub overwrites the secrets in a file, in place and at the same length. It
// writes the letter x and keeps line breaks, so strings of JSON and base64 stay
// valid. The file is opened again by its name, as f may only append.
func (m *Masker) Scrub(f *os.File) error {
	if !m.armed.Load() {
		return nil
	}
	file, err := os.OpenFile(f.Name(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var (
		w      window
		base   int64
		failed error
	)
	// A match ends within what was read, so no later read sees the filler.
	overwrite := func(text string, at match) {
		filler := []byte(text[at.start:at.end])
		blot(filler)
		if failed == nil {
			_, failed = file.WriteAt(filler, base+int64(at.start))
		}
	}
	for buf := make([]byte, chunkSize); failed == nil; {
		n, err := file.Read(buf)
		if err != nil && err != io.EOF {
			return err
		}
		slid := w.advance(m, buf[:n], n == 0, overwrite, func(string, int) {})
		if base += int64(slid); n == 0 {
			break
		}
	}
	return failed
}
