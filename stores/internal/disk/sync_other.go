//go:build !linux

package disk

import "os"

// SyncData makes the content of f durable.
func SyncData(f *os.File) error { return f.Sync() }

// syncKeepsName is false where nothing promises that syncing a new file makes its name durable.
func syncKeepsName(*os.File) bool { return false }
