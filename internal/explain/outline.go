package explain

import (
	"github.com/bulkhead/bulkhead/internal/backend/process"
	"github.com/bulkhead/bulkhead/internal/code"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Granted words the outline of another process's manifest. Unlike Describe it
// plans nothing, since a plan rests on that process's folder and variables.
func Granted(m *manifest.Manifest) []Row {
	if m.Builtin != "" {
		m = code.Profile(m)
	}
	r := Report{
		Config: m.Origin.File, Trust: m.Trust, Builtin: m.Builtin, Image: m.Image, Network: m.Network, Sockets: m.Sockets,
		Subprocess: m.Subprocess, UnixSockets: m.UnixSockets, Limits: Limits{Timeout: m.Limits.CallTimeout().String()},
	}
	r.addSecrets(m)
	r.addCalls(m)
	r.addToolRules(m)
	r.addPorts(m)
	if m.Remote != nil {
		r.URL = m.Remote.URL
		return r.page().rows
	}
	if r.Isolation = compartment.Isolation(m); r.Isolation == manifest.Process {
		r.Network.Mode, r.Warnings = manifest.Direct, append(r.Warnings, process.Warning)
		return r.page().rows
	}
	if m.Network.Mode == manifest.Direct {
		r.Warnings = append(r.Warnings, filter.Warning)
	}
	if m.Network.Learning {
		r.Warnings = append(r.Warnings, "it is learning, so outside hosts are open until this run ends")
	}
	f := m.Filesystem
	r.Files = &Files{Read: f.Read, Write: f.Write, Git: f.Git, Mounts: f.Mounts, Scratch: f.Scratch, Claims: m.Kubernetes.Claims}
	r.Subprocess = r.Subprocess && r.Isolation != manifest.WASM
	p := r.page()
	p.row("variables", wrap(m.PassEnv)...)
	return p.rows
}
