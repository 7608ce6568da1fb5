package badgerdb

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
)

// version is the badger whose private formats tables.go knows. TestTablesReadWhatBadgerReads tries a new one.
const module, version = "github.com/dgraph-io/badger/v4", "v4.9.6"

// CheckVersion fails if the program was built with another badger, as one that embeds wfa may be.
func CheckVersion() error {
	info, _ := debug.ReadBuildInfo()
	return checkVersion(info)
}

func checkVersion(info *debug.BuildInfo) error {
	for _, dep := range cmp.Or(info, &debug.BuildInfo{}).Deps {
		if used := cmp.Or(dep.Replace, dep).Version; dep.Path == module && used != version && strings.HasPrefix(used, "v") {
			return effect.Faultf(effect.KindStorage, "this program was built with badger %s, and wfa works only with %s", used, version).
				Hintf("add this to go.mod, and build again: replace %s => %[1]s %s", module, version)
		}
	}
	return nil
}
