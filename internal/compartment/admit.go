package compartment

import (
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/view"
)

// admitGrants refuses the grants that the manifest's kind of sandbox can't give.
func admitGrants(m *manifest.Manifest) error {
	kind := Isolation(m)
	cannot := func(what, why string) *fault.Error {
		return fault.NoSandbox("not_enforced", "isolation: %s can't give %s: %s", kind, what, why)
	}
	switch {
	case len(m.Sockets) == 0:
	case kind == manifest.GVisor:
		return cannot("one socket", "gVisor opens all of the host's that it sees, or none").Fix("use isolation: native")
	case kind == manifest.Process:
		return cannot("one socket", "the server can use them all").Fix("use isolation: auto, or remove sockets")
	case kind == manifest.Native, kind == manifest.Container && runtime.GOOS == "linux":
	default:
		return cannot("a socket", "this machine's can't be reached from there").Fix("use isolation: native, on Linux")
	}
	if m.Dev && (InImage(m) || InPod(m)) {
		return cannot("dev", "a project's tools and dependencies are built for this machine").Fix("use isolation: native or, without an image, gvisor")
	}
	if names := exposedInArguments(m); kind == manifest.WASM && len(names) > 0 {
		return cannot("the secret "+names[0]+" in args", "a module's arguments are on the command line of Bulkhead's worker").Fix("let it read the variable, or a file (as_file: true)")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		if m.Secrets[name].AsFile && kind == manifest.Process {
			return cannot("the secret "+name+" as a file", "it has no private place in memory for one").Fix("use isolation: auto, or expose it as a variable")
		}
	}
	return nil
}

// Plan is view.Plan, and refuses a view that the manifest's kind of sandbox can't keep.
func Plan(req view.Request) (view.View, error) {
	m := req.Manifest
	var err error
	if req.Policy, err = config.MachineFor(m); err != nil {
		return view.View{}, err
	}
	v, err := view.Plan(req)
	if err == nil && len(m.Sockets) > 0 && InImage(m) && attach.DeniesUnixSockets(backend.Spec{Manifest: m, View: v}) {
		err = fault.NoSandbox("not_enforced", "a container can't tell %s from the sockets in the folders of this machine that it sees", m.Sockets[0]).
			Fix("use isolation: native, or set unix_sockets: true (--unix-sockets), which also allows those below its other grants")
	}
	return v, err
}

// socketKinds names the sockets so that a home outlasts a login, which moves ssh-agent's.
func socketKinds(m *manifest.Manifest) []string {
	kinds := slices.Clone(m.Sockets)
	if i := slices.Index(kinds, os.Getenv("SSH_AUTH_SOCK")); i >= 0 {
		kinds[i] = "ssh-agent"
	}
	return sorted(kinds)
}
