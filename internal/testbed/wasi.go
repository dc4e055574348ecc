package testbed

import (
	"path"
	"path/filepath"
	"testing"
)

// BuildWASI is Build for wasip1.
func BuildWASI(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, pkg, filepath.Join("wasm", path.Base(pkg)+".wasm"), "GOOS=wasip1", "GOARCH=wasm")
}
