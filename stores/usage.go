package stores

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/workflow-automator/wfa/stores/documents"
	"github.com/workflow-automator/wfa/stores/internal/disk"
)

// Category is one kind of data that can be purged.
type Category struct {
	Name string `json:"name"`
	// Path is the folder that holds it, which several categories may share.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Files counts files or, for a category kept in tables, documents.
	Files int `json:"files"`
	// Mode is the folder's permissions in octal, or "" if it does not exist yet.
	Mode string `json:"mode"`
	// Sensitivity is "low", "medium" or "high", and Holds says why.
	Sensitivity string `json:"sensitivity"`
	Holds       string `json:"holds"`

	folders []string
}

// The categories that purging treats specially.
const (
	categoryRuns   = "runs"
	categoryAudit  = "audit"
	categoryInline = "inline"
	categoryAll    = "all"
)

func categories() []Category {
	return []Category{
		{Name: "schedules", Sensitivity: "medium", Holds: "when workflows run, their inputs, queued events and alerts", folders: []string{disk.SchedulesDir}},
		{Name: "approvals", Sensitivity: "medium", Holds: "approved source, grants and pending requests", folders: []string{disk.GrantsDir}},
		{Name: "sessions", Sensitivity: "high", Holds: "browser logins", folders: []string{disk.SessionsDir}},
		{Name: "screenshots", Sensitivity: "high", Holds: "pictures of pages, logged in or not", folders: []string{disk.ScreenshotsDir}},
		{Name: categoryRuns, Sensitivity: "high", Holds: "the output and results of runs, and copies of the files that they replaced", folders: []string{disk.RunsDir}},
		{Name: categoryAudit, Sensitivity: "medium", Holds: "the commands, addresses and paths of every run", folders: []string{disk.HistoryDir, disk.JournalsDir}},
		{Name: "state", Sensitivity: "medium", Holds: "values that workflows keep between runs"},
		{Name: "learning", Sensitivity: "medium", Holds: "lessons, and proposals with their history and rollback data"},
		{Name: categoryInline, Sensitivity: "medium", Holds: "workflows that agents gave as text, and the files that they wrote beside them", folders: []string{inlineDir}},
	}
}

// Usage measures every category.
func (s *Store) Usage() ([]Category, error) {
	all := categories()
	for i := range all {
		c := &all[i]
		c.Path = s.root.Path(disk.DocumentsDir)
		if c.folders != nil && c.folders[0] != disk.GrantsDir { // that only adds to the tables
			c.Path = s.root.Path(c.folders[0])
		}
		if info, err := os.Stat(c.Path); err == nil {
			c.Mode = fmt.Sprintf("%04o", info.Mode().Perm())
		}
		for _, folder := range c.folders {
			err := disk.Walk(s.root.Path(folder), func(_ string, info fs.FileInfo) {
				if !info.IsDir() {
					c.Files++
					c.Bytes += info.Size()
				}
			})
			if err != nil {
				return nil, disk.Fault(err)
			}
		}
	}
	return all, s.Documents.View(func(tx *documents.Tx) error {
		for i := range all {
			for _, t := range documents.Tables(all[i].Name) {
				for key, value := range tx.Scan(t, "") {
					all[i].Files++
					all[i].Bytes += int64(len(key) + len(value))
				}
			}
		}
		return nil
	})
}
