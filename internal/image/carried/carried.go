// Package carried holds the Linux builds of Bulkhead that a build for another
// system needs as its guest. scripts/install puts them in.
package carried

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Guest returns the path of the guest for an engine's architecture. It is
// unpacked into the cache, which engines share with their machine and no server sees.
func Guest(cache, arch string) (string, error) { return unpack(builds, cache, arch) }

func unpack(from fs.FS, cache, arch string) (string, error) {
	if arch != "amd64" && arch != "arm64" {
		return "", fault.NoSandbox("no_guest", "the engine's architecture is %s, and Bulkhead's guest exists for amd64 and arm64", text.Line(arch)).
			Fix("use an engine of one of those")
	}
	data, err := fs.ReadFile(from, "builds/linux-"+arch)
	if err != nil {
		return "", fault.NoSandbox("no_guest", "this build of Bulkhead doesn't carry the Linux guest for %s, which runs inside each container", arch).
			Fix("install it from its source folder with: go run ./scripts/install")
	}
	// Named by content, so that an upgrade never replaces one that is running.
	path := filepath.Join(cache, "guests", fmt.Sprintf("linux-%s-%.12x", arch, sha256.Sum256(data)))
	if unpacked, _ := os.ReadFile(path); !bytes.Equal(unpacked, data) {
		err = atomicfile.Write(path, data)
	}
	if err == nil {
		err = os.Chmod(path, 0o755)
	}
	if err != nil {
		return "", fault.NoSandbox("cache_unwritable", "can't unpack the guest: %w", err).Fix("make room or make the folder writable, or set BULKHEAD_HOME")
	}
	return path, nil
}
