// Package code is the built-in MCP server whose tools run what a model wrote.
// It lives in the gateway's process, and the code never does.
package code

import (
	"github.com/bulkhead/bulkhead/internal/backend/gvisor"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/runner"
)

const workspaceQuota = 32 << 20

// Profile returns the manifest of execute_code's sandboxes: the operator's grants, over the defaults for code.
func Profile(granted *manifest.Manifest) *manifest.Manifest {
	m := runner.Profile(*granted, workspaceQuota)
	m.Limits.Defaults = manifest.Defaults{Memory: 256 << 20, CPU: 0.5, Pids: 30}
	if prefersGVisor(m) && !gvisor.Outdated() {
		m.Isolation = manifest.GVisor
	}
	return m
}

func prefersGVisor(m *manifest.Manifest) bool {
	return m.Isolation == manifest.Auto && compartment.Isolation(m) == manifest.Native && gvisor.Installed()
}

// oldRunscNotice says what an outdated runsc means for this manifest, if anything.
func oldRunscNotice(m *manifest.Manifest) string {
	const old = "this runsc is so old that ls and stat fail under it"
	switch {
	case prefersGVisor(m) && gvisor.Outdated():
		return old + ", so code runs under isolation: native\n  install a current release of runsc, or choose with --isolation"
	case m.Isolation == manifest.GVisor && !compartment.InImage(m) && gvisor.Outdated():
		return old + "\n  install a current release of runsc"
	}
	return ""
}
