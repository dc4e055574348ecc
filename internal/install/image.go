package install

import (
	"cmp"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// inImage chooses a container's image, and says what the command means in it.
func inImage(m *manifest.Manifest, caller program.Caller) (program.Program, error) {
	return caller.InImage(cmp.Or(m.Image, "node:22-alpine"), m.Command)
}
