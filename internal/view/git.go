package view

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
)

// gitFolders returns where git finds its config and hooks, if dir's .git is a
// file: the folder that it names, and the one that all worktrees share.
func gitFolders(dir string) []string {
	own := pointer(dir, ".git", "gitdir: ")
	if own == "" {
		return nil
	}
	if common := pointer(own, "commondir", ""); common != "" {
		return []string{common, own}
	}
	return []string{own}
}

// pointer returns the path that a file in dir holds after prefix, or nothing.
func pointer(dir, name, prefix string) string {
	path, ok := strings.CutPrefix(strings.TrimRight(readStart(dir+separator+name, 4096), "\r\n"), prefix)
	switch {
	case !ok || path == "":
		return ""
	case filepath.IsAbs(path):
		return path
	}
	return dir + separator + path // not cleaned, as .. may follow a symlink
}

// readStart returns the start of a regular file, or nothing.
func readStart(file string, most int64) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return bounded.Start(file, most)
}
