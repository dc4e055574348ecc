//go:build !linux

package native

import (
	"context"
	"runtime"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func notLinux() error {
	return fault.NoSandbox("no_native_sandbox", "the native sandbox needs Linux, and this is %s", runtime.GOOS).
		Fix("use isolation: auto, which runs it in a container of Docker or Podman")
}

// Check implements backend.Backend.
func (Backend) Check(*manifest.Manifest) (backend.Enforcement, error) {
	return backend.Enforcement{}, notLinux()
}

// Start implements backend.Backend.
func (Backend) Start(context.Context, backend.Spec) (backend.Process, error) { return nil, notLinux() }

// StartEarly has nothing to start.
func StartEarly() (release func()) { return func() {} }
