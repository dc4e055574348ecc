package dirs

import (
	"path/filepath"
	"strings"
)

// Within reports whether a path of the host's is dir or lies below it. Both are clean, and no symlink is followed.
func Within(path, dir string) bool {
	const sep = string(filepath.Separator)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, sep)+sep)
}
