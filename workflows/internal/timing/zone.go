package timing

import (
	"cmp"
	_ "embed" // for zoneNames
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
	_ "time/tzdata" // zones work on a machine that has no zoneinfo files

	"github.com/workflow-automator/wfa/guard/effect"
)

// zoneNames serves suggestions only: package time cannot list its zones.
//
//go:generate sh -c "unzip -Z1 $GOROOT/lib/time/zoneinfo.zip | LC_ALL=C sort > zones.txt"
//go:embed zones.txt
var zoneNames string

// LocalZone returns the IANA name of the machine's zone, from TZ or /etc/localtime. If the zone's
// file does not show its name, it returns "Local", which [Parse] reads as the machine's zone.
func LocalZone(getenv func(string) string) string {
	file := cmp.Or(strings.TrimPrefix(getenv("TZ"), ":"), "/etc/localtime")
	if !path.IsAbs(file) {
		return file
	}
	src, err := os.Readlink(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "UTC"
	}
	if _, name, ok := strings.Cut(cmp.Or(src, file), "/zoneinfo/"); ok {
		return strings.TrimPrefix(name, "posix/")
	}
	return "Local"
}

// LoadZone finds an IANA zone, or for "" the machine's.
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		name = LocalZone(os.Getenv)
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, effect.Faultf(effect.KindUsage, "unknown time zone %q", name).Hintf("%s", suggestZone(name))
	}
	return location, nil
}

func suggestZone(name string) string {
	const general = `use an IANA name, such as "America/Chicago", "Europe/Stockholm" or "UTC"`
	names := strings.Fields(zoneNames)
	name = strings.ReplaceAll(name, " ", "_")
	for _, known := range names {
		if strings.EqualFold(known, name) {
			return effect.Suggest(known, names)
		}
	}
	for _, known := range names {
		if strings.EqualFold(path.Base(known), path.Base(name)) {
			return effect.Suggest(known, names)
		}
	}
	// The name nearest to an abbreviation such as PST is another part of the world.
	if !strings.Contains(name, "/") || len(name) > maxText {
		return general
	}
	return cmp.Or(effect.Suggest(name, names), general)
}
