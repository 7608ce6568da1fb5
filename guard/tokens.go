package guard

// Tokens counts what models read and wrote.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

// Add adds more to the counts.
func (t *Tokens) Add(more Tokens) {
	t.Input += more.Input
	t.Output += more.Output
}

// Total returns the sum of input and output, which is what a cap limits.
func (t Tokens) Total() int64 { return t.Input + t.Output }

// Spend records tokens that a metered effect used, whether or not it then fails.
// Under a cap they are stored at once, so that other tasks and processes see them.
func (h *Handles) Spend(t Tokens) error {
	c := h.call
	if !c.Metered || h.closed.Load() {
		return h.Undeclared("tokens")
	}
	c.tokens.Add(t)
	if c.OnTokens == nil || t.Total() == 0 {
		return nil
	}
	return c.OnTokens(t.Total())
}
