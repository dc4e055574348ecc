package testbed

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Node22 finds Node 22 or later: the one that scripts/setup installs, else the one on PATH.
func Node22(t testing.TB) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	for _, path := range []string{filepath.Join(cache, "bulkhead-test", "node22", "bin", "node"), "node"} {
		if exec.Command(path, "-e", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)").Run() == nil {
			return path
		}
	}
	Missing(t, "Node 22 is not installed: run scripts/setup")
	return ""
}
