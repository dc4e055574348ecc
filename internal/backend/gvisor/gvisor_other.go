//go:build !linux

package gvisor

import (
	"context"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func findRunsc() (string, error) {
	return "", fault.NoSandbox("no_runsc", "isolation: gvisor without an image needs Linux").
		Fix("name an image, for an engine that has the runsc runtime, or use isolation: container")
}

// Check refuses.
func (Backend) Check(*manifest.Manifest) (backend.Enforcement, error) {
	_, err := findRunsc()
	return backend.Enforcement{}, err
}

// Start refuses.
func (Backend) Start(context.Context, backend.Spec) (backend.Process, error) {
	_, err := findRunsc()
	return nil, err
}
