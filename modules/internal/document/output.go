package document

import (
	"context"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/luart"
)

// MaxOutput is the most that is written.
const MaxOutput = 256 << 20

// TooLong is the fault for output past [MaxOutput].
func TooLong() *effect.Fault {
	return effect.Faultf(effect.KindLimit, "the result grows past %s", humanize.IBytes(MaxOutput))
}

// Output collects text until it passes its bound, its context ends, or the memory does not allow more.
type Output struct {
	// Err is why writing stopped.
	Err error

	ctx  context.Context
	most int
	text strings.Builder
}

// NewOutput returns an empty Output that takes up to [MaxOutput].
func NewOutput(ctx context.Context) *Output { return &Output{ctx: ctx, most: MaxOutput} }

// NewBuffer returns an empty Output that only the memory limit bounds.
func NewBuffer(ctx context.Context) *Output { return &Output{ctx: ctx, most: math.MaxInt} }

// Grow makes room for so many more bytes, and reports whether writing may go on.
func (o *Output) Grow(size int) bool {
	switch {
	case o.Err != nil:
	case o.text.Len()+size > o.most:
		o.Err = TooLong()
	case o.ctx.Err() != nil:
		o.Err = context.Cause(o.ctx)
	default:
		o.Err = Grow(o.ctx, &o.text, size)
	}
	return o.Err == nil
}

// Grow makes room in b for so many more bytes, if the memory limit allows it.
func Grow(ctx context.Context, b *strings.Builder, size int) error {
	if b.Len()+size <= b.Cap() {
		return nil
	}
	err := luart.Reserve(ctx, 2*b.Cap()+size)
	if err == nil {
		b.Grow(size) // doubles, where append would add a quarter
	}
	return err
}

// Write implements io.Writer.
func (o *Output) Write(p []byte) (int, error) {
	if !o.Grow(len(p)) {
		return 0, o.Err
	}
	return o.text.Write(p)
}

// Add appends text, unless writing has stopped.
func (o *Output) Add(s string) {
	if o.Grow(len(s)) {
		o.text.WriteString(s)
	}
}

// Len returns how many bytes were written.
func (o *Output) Len() int { return o.text.Len() }

func (o *Output) String() string { return o.text.String() }
