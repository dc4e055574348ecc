package dirs

import (
	"path/filepath"
	"strings"
)

// Within reports whether a path of the host's is dir or lies below it. Both are clean, and no symlink is followed.
// Nothing lies in an empty dir.
func Within(path, dir string) bool {
	const sep = string(filepath.Separator)
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, sep)+sep))
}

// Real returns where a path leads, or else the path as it is.
func Real(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return target
	}
	return path
}
