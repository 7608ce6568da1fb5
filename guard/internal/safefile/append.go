package safefile

import (
	"cmp"
	"io"
	"os"
	"syscall"
)

// Append adds content to the end of a file, which it may make. If only a part fits, that part is taken off
// again, unless another program has added to the file meanwhile. It returns how many bytes stay.
func Append(path, content string) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return 0, err
	}
	n, err := file.WriteString(content)
	if err != nil && n > 0 {
		end, _ := file.Seek(0, io.SeekCurrent) // a pipe has no end, and keeps the part
		if info, _ := file.Stat(); info != nil && info.Size() == end && file.Truncate(end-int64(n)) == nil {
			n = 0
		}
	}
	return n, cmp.Or(err, file.Close())
}
