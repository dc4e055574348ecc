package container

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// run is one container, and its guest's attach.Carrier.
type run struct {
	Backend
	attach.Carrier
	engine *engine.Engine
	spec   backend.Spec
	covers strays

	folder *folder
	user   user
	mounts []mount
	// outside is the container's cgroup as the host sees it, or nil.
	outside *outside
	// remains is set if the container may still exist.
	remains bool
	// failed is set if the guest didn't end of itself, and verified once it got as far as that.
	failed, verified bool
	began            time.Time
}

func (r *run) start(ctx context.Context) (backend.Process, error) {
	r.began = time.Now()
	r.spec.LimitHit = attach.OncePerLimit(r.spec.LimitHit)
	guest, err := guestBinary(r.engine)
	if err != nil {
		return nil, err
	}
	if id := r.spec.Manifest.User; id != 0 {
		r.user, err = fixedUser(r.engine, r.spec.View, id)
	} else {
		r.user, err = chooseUser(r.engine, r.spec.View, r.GVisor)
	}
	if err != nil {
		return nil, err
	}
	if r.folder, err = newFolder(r.engine, r.spec.Dirs.State); err != nil {
		return nil, fault.NoSandbox("state_unwritable", "can't make the container's folder: %w", err).
			Fix("make it writable, or set BULKHEAD_HOME to a folder that is")
	}
	written, err := r.layOut(guest)
	if err == nil {
		// The call has no deadline of its own: attach bounds its start and its end.
		r.Carrier, err = attach.Spawn(r.engine.Command(context.Background(), r.arguments()...), func() {
			r.remains, r.failed = !remove(r.engine, r.folder.name), true
		})
	}
	if err != nil {
		r.folder.release(true)
		return nil, err
	}
	return attach.Start(ctx, r, r.spec, attach.Options{Entries: append(r.entries(), written...), User: r.user.mapped, Verify: r.verify})
}

// verify runs while the container holds only the guest.
func (r *run) verify(facts channel.Facts) (channel.Launch, error) {
	r.outside = observe(r.folder.containerID())
	if err := r.verifyMounts(facts); err != nil {
		return channel.Launch{}, err
	}
	applied := facts.Applied
	if r.outside != nil && r.GVisor {
		applied = r.outside.applied() // gVisor shows its guest no real cgroup
	} else if r.GVisor {
		applied = channel.Applied{}
	}
	r.verified = true
	limits := r.spec.Manifest.Limits
	held := heldBy(applied, limits, r.GVisor)
	launch := channel.Launch{RootGroup: r.user.rootGroup}
	if r.GVisor {
		launch.Threads = limits.MaxPids()
	}
	if !held.memory {
		launch.WatchMemory = int(limits.MaxMemory())
	}
	if !held.cpu {
		launch.WatchCPU = limits.MaxCPU()
	}
	if !held.pids {
		launch.WatchThreads = limits.MaxPids()
	}
	launch.OwnNetwork = isDirect(r.spec.Manifest)
	if err := held.refuse(r.engine, limits); err != nil || !launch.OwnNetwork {
		return launch, err
	}
	return launch, r.filter()
}

// End implements attach.Carrier.
func (r *run) End() string {
	lastWords := r.Carrier.End()
	if r.outside != nil && r.outside.close() || r.verified && r.failed && !r.remains && r.engineSawNoMemory() {
		r.spec.LimitHit(backend.Memory)
	}
	r.folder.release(!r.remains)
	if r.remains && lastWords == "" {
		return fmt.Sprintf("%s no longer answers", r.engine.Client)
	}
	return lastWords
}

// engineSawNoMemory asks Docker why the guest died, for where the cgroup can't be watched.
func (r *run) engineSawNoMemory() bool {
	if r.engine.Kind != engine.Docker {
		return false
	}
	// A virtual machine's clock may lag, and the call waits until the second time has come there.
	out, _ := r.engine.Output(context.Background(), "events", "--format={{.Action}}", "--filter=event=oom", "--filter=container="+r.folder.name,
		"--since="+r.began.Add(-time.Hour).Format(time.RFC3339), "--until="+time.Now().Format(time.RFC3339Nano))
	return strings.Contains(string(out), "oom")
}
