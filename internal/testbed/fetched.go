package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

// Fetched finds a program that scripts/setup installs in a folder of its name, else on PATH.
func Fetched(t testing.TB, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	path := filepath.Join(cache, "bulkhead-test", name, "bin", name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	return Tool(t, name)
}
