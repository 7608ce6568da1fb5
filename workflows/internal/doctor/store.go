package doctor

import (
	"fmt"
	"strings"

	"github.com/workflow-automator/wfa/stores"
	"github.com/workflow-automator/wfa/workflows/internal/engine"
)

// checkStore also reports whether the store is damaged.
func checkStore(parts *engine.Parts) (checks []Checkup, damaged bool) {
	permissions := Checkup{"permissions", Healthy, "only you can read wfa's data", ""}
	for _, finding := range parts.Store.Check() {
		switch {
		case finding.Problem == nil:
		case finding.Name == permissions.Name:
			permissions = broken(finding.Name, finding.Problem)
		case finding.Name == "writable":
			// A backup or a snapshot is examined in this way, and is none the worse for it.
			checks = append(checks, Checkup{"store", Limited, "read-only, so nothing can run: " + finding.Problem.Error(), finding.Problem.Hint})
		default:
			checks = append(checks, brokenStore(parts.Folders.Data, finding.Problem))
			damaged = damaged || stores.IsDamage(finding.Problem)
		}
	}
	if len(checks) == 0 {
		checks = append(checks, Checkup{"store", Healthy, parts.Folders.Data, ""})
	}
	return append(checks, permissions), damaged
}

// brokenStore gives, for damage, the two ways to recover.
func brokenStore(data string, err error) Checkup {
	check := broken("store", err)
	if stores.IsDamage(err) {
		quoted := strings.ReplaceAll(data, "'", `'\''`)
		check.Fix = fmt.Sprintf(`stop every wfa, the daemon too. Then restore a backup of the whole folder, and revoke again what you revoked since:
  mv '%[1]s' '%[1]s.damaged' && cp -a BACKUP '%[1]s'
With no backup, set the damaged part aside and go on without it:
  wfa doctor --repair`, quoted)
	}
	return check
}
