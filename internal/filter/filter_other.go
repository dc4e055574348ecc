//go:build !linux

package filter

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Filter exists on Linux alone.
type Filter struct{}

// Check refuses.
func Check() error {
	return fault.NoSandbox("no_filter", "network.mode: direct needs an eBPF filter, and so Bulkhead and the engine on one Linux machine").
		Fix("use network.mode: all, which is every outside address over TCP")
}

// Survey refuses.
func Survey(dirs.Dirs) (rule.Machine, error) { return rule.Machine{}, Check() }

// Attach refuses.
func Attach(*os.File, Config) (*Filter, error) { return nil, Check() }

// Update refuses.
func (*Filter) Update() error { return Check() }

// Close has nothing to close.
func (*Filter) Close() {}
