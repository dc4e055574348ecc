package bounded

import (
	"os"
	"path/filepath"
	"slices"
)

// Prune removes a cache folder's oldest files beyond either bound. What it can't remove does no harm.
func Prune(dir string, mostFiles int, mostBytes int64) {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, f := range files {
		if total += f.Size(); total > mostBytes || i >= mostFiles {
			_ = os.Remove(filepath.Join(dir, f.Name()))
		}
	}
}
