package guard

// Approved reports, of the record that starts a run, whether a person had let
// that version of the workflow run: with an approval, or by giving its seal.
func (d Detail) Approved() bool { return d.ApprovedBy != "" || d.Mode == ModeSeal }
