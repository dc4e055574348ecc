package container

import (
	"debug/elf"
	"os"
	"runtime"
	"slices"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image/carried"
)

// guestPath is where a container finds the guest.
const guestPath = "/.bulkhead-guest"

// guestBinary returns a build of Bulkhead that runs in any image of the engine's.
func guestBinary(e *engine.Engine) (string, error) {
	if runtime.GOOS != "linux" {
		d, err := dirs.Find()
		if err != nil {
			return "", err
		}
		return carried.Guest(d.Cache, e.Arch)
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if runtime.GOARCH != e.Arch || !isStatic(path) {
		return "", fault.NoSandbox("no_guest", "a container's guest must be a static build of Bulkhead for linux/%s, and %s is not", e.Arch, path).
			Fix("install it from its source folder with: make install")
	}
	return path, nil
}

func isStatic(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
