// Package container runs a command in a container of Docker or Podman, with
// their usual runtime or with gVisor's. The engine is told only what to mount
// and how to limit; the command, its variables and its network go over the
// guest's channel. Before the command starts, the guest reports what the
// engine really did, and the start is refused if that is less than was asked.
package container

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/backend/gvisor"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// gvisorRuntime is the name under which engines know gVisor.
const gvisorRuntime = "runsc"

// Backend implements backend.Backend.
type Backend struct {
	GVisor bool
}

// Check implements backend.Backend. It takes the engine's word on limits, which a start doesn't.
func (b Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	e, err := engine.Detect(context.Background())
	if err == nil {
		err = b.supported(e, m)
	}
	if err != nil {
		return backend.Enforcement{}, err
	}
	held := holds{memory: e.Memory, cpu: e.CPU, pids: e.Pids || b.GVisor}
	enforcement := held.describe(e, m.Limits, b.GVisor)
	enforcement.Notes = b.notes(e, m)
	return enforcement, held.refuse(e, m.Limits)
}

func (b Backend) supported(e *engine.Engine, m *manifest.Manifest) error {
	if isDirect(m) {
		if err := b.supportsDirect(e); err != nil {
			return err
		}
	}
	if b.GVisor && e.Kind == engine.Docker && !slices.Contains(e.Runtimes, runtimeName(e, m)) {
		return fault.NoSandbox("no_runsc", "%s has no runtime named %s", e, gvisorRuntime).
			Fix("install gVisor, then: sudo runsc install -- --network=none && sudo systemctl restart docker")
	}
	return nil
}

// notes says where a container is narrower than the native sandbox.
func (b Backend) notes(e *engine.Engine, m *manifest.Manifest) []string {
	notes := []string{"it runs under " + e.String() + ", on the image's programs and not this machine's"}
	if m.Network.Mode != manifest.None && !isDirect(m) {
		notes = append(notes, "narrower than native: connections pass over the container's standard streams, which is slower, and names resolve to 127.198.x.x")
		if b.GVisor {
			notes = append(notes, gvisor.NeedsProxy)
		}
	}
	if !m.UnixSockets {
		notes = append(notes, "narrower than native: with any folder of this machine in view, the server can make no Unix sockets, not even its own")
	}
	return notes
}

// Start implements backend.Backend. As a rule it makes one call to the engine.
func (b Backend) Start(ctx context.Context, spec backend.Spec) (backend.Process, error) {
	e, err := engine.Find(ctx)
	if err != nil {
		return nil, err
	}
	sweep(e, spec.Dirs.State)
	process, err := b.startOn(ctx, e, spec)
	if err == nil || !slices.Contains([]string{attach.CodeNoGuest, "no_runsc"}, fault.From(err).Code) {
		return process, err
	}
	// The engine on record may have stopped or changed.
	now, detectErr := engine.Detect(ctx)
	if detectErr != nil {
		return nil, detectErr
	}
	if !reflect.DeepEqual(now, e) {
		return b.startOn(ctx, now, spec)
	}
	if _, missing := e.Output(ctx, "image", "inspect", "--format", "{{.Id}}", spec.Image); missing != nil {
		return nil, fault.NoSandbox("no_image", "%s has no image %s", e.Client, spec.Image).Fix("fetch it: %s pull %s", e.Client, spec.Image)
	}
	return nil, err
}

// startOn starts a second container if the first had mounts that nobody asked for.
func (b Backend) startOn(ctx context.Context, e *engine.Engine, spec backend.Spec) (backend.Process, error) {
	if err := b.supported(e, spec.Manifest); err != nil {
		return nil, err
	}
	process, err := (&run{Backend: b, engine: e, spec: spec}).start(ctx)
	if found, ok := errors.AsType[strays](err); ok {
		return (&run{Backend: b, engine: e, spec: spec, covers: found}).start(ctx)
	}
	return process, err
}
