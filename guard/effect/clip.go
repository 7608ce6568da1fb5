package effect

import (
	"fmt"
	"strings"
)

// maxMessage is how much of an error's text is recorded, shown and sent.
const maxMessage = 16 << 10

// Clip shortens a very long message to its start and its end, and says how much is left out between them.
// Secrets must be masked first, since a part of one is no longer recognised.
func Clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	const half = maxMessage/2 - 32 // with the note, the result needs no further cut
	head, tail := strings.ToValidUTF8(message[:half], ""), strings.ToValidUTF8(message[len(message)-half:], "")
	return fmt.Sprintf("%s … [%d bytes left out] … %s", head, len(message)-len(head)-len(tail), tail)
}

// Clipped returns the fault with each of its texts passed through [Clip].
func (f *Fault) Clipped() *Fault {
	short := *f
	short.Message, short.Hint, short.Source = Clip(f.Message), Clip(f.Hint), Clip(f.Source)
	if details := strings.Join(f.Details, "\n"); len(details) > maxMessage {
		short.Details = strings.Split(Clip(details), "\n")
	}
	return &short
}
