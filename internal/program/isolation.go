package program

import (
	"runtime"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Isolation is the kind of sandbox that the manifest gets. Auto never means process.
func Isolation(m *manifest.Manifest) manifest.Isolation {
	switch {
	case m.Isolation != manifest.Auto && m.Isolation != "":
		return m.Isolation
	case m.Image == "" && IsModule(m.Command, m.Dir):
		return manifest.WASM
	case runtime.GOOS == "linux" && m.Image == "":
		return manifest.Native
	}
	return manifest.Container
}
