package compartment

import (
	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/container"
	"github.com/bulkhead/bulkhead/internal/backend/gvisor"
	"github.com/bulkhead/bulkhead/internal/backend/kubernetes"
	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/backend/process"
	"github.com/bulkhead/bulkhead/internal/backend/wasm"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Isolation is the kind of sandbox that the manifest gets. Auto never means process.
func Isolation(m *manifest.Manifest) manifest.Isolation { return program.Isolation(m) }

// InImage reports whether the command runs on an image's system folders, under a container engine.
func InImage(m *manifest.Manifest) bool {
	return Isolation(m) == manifest.Container || Isolation(m) == manifest.GVisor && m.Image != ""
}

// InPod reports whether the command runs in a cluster, which sees no file of this machine.
func InPod(m *manifest.Manifest) bool { return m.Isolation == manifest.Kubernetes }

// Enforceable refuses a manifest that its tier or the machine policy holds back.
func Enforceable(m *manifest.Manifest) error {
	machine, err := config.MachineFor(m)
	if err != nil {
		return err
	}
	if err := machine.Check(m); err != nil {
		return err
	}
	return m.Trust.Refused()
}

// Choose returns the manifest's backend. It tries nothing, so it is cheap
// enough to call before a package is installed.
func Choose(m *manifest.Manifest) (backend.Backend, error) {
	if err := Enforceable(m); err != nil {
		return nil, err
	}
	if err := admitGrants(m); err != nil {
		return nil, err
	}
	if err := admitPorts(m); err != nil {
		return nil, err
	}
	if InPod(m) {
		return kubernetes.Backend{}, kubernetes.Admit(m)
	}
	if InImage(m) {
		if err := filterable(m); err != nil {
			return nil, err
		}
		return container.Backend{GVisor: Isolation(m) == manifest.GVisor}, nil
	}
	if m.Image != "" {
		return nil, fault.Usage("isolation: %s takes no image", Isolation(m)).Fix("remove the image, or use isolation: container, gvisor or kubernetes")
	}
	switch kind := Isolation(m); kind {
	case manifest.Native:
		return native.Backend{}, nil
	case manifest.GVisor:
		return gvisor.Backend{}, nil
	case manifest.WASM:
		return wasm.Backend{}, wasm.Admit(m)
	case manifest.Process:
		_, err := process.Backend{}.Check(m)
		return process.Backend{}, err
	default:
		return nil, fault.NoSandbox("not_enforced", "this version of Bulkhead has no isolation: %s", kind).
			Fix("use isolation: native, on Linux, or container")
	}
}

// Suits refuses a module on a backend for native programs, and the reverse.
func Suits(chosen backend.Backend, prog program.Program) error {
	switch _, takesModules := chosen.(wasm.Backend); {
	case takesModules == prog.Module:
		return nil
	case takesModules:
		return wasm.NotModule(prog.Path)
	}
	return fault.NoSandbox("needs_wasm", "%s is WebAssembly, which only isolation: wasm can run", prog.Path).Fix("use isolation: wasm, or auto")
}
