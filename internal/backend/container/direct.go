package container

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend/gvisor"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	// directRuntime is Docker's name for gVisor with a network, where gvisorRuntime has none.
	directRuntime = "runsc-direct"
	addDirect     = "sudo runsc install --runtime=" + directRuntime + " && sudo systemctl restart docker"
	orTCP         = ", or use network.mode: all, which is every outside address over TCP"
)

func isDirect(m *manifest.Manifest) bool { return m.Network.Mode == manifest.Direct }

// supportsDirect refuses before a container is made. Only a start shows whether its link ends on this machine.
func (b Backend) supportsDirect(e *engine.Engine) error {
	if e.Rootless {
		return fault.NoSandbox("no_filter", "network.mode: direct needs a veth to put its filter on, and the engine (%s) makes none", e).
			Fix("run Bulkhead as root with a rootful engine" + orTCP)
	}
	// Its own refusal, under Docker, would leave its processes behind.
	if b.GVisor && gvisor.Outdated() && misleadsOldRunsc() {
		return fault.NoSandbox("old_runsc", "this runsc is too old for network.mode: direct: it takes every network namespace of this kernel for the host's").
			Fix("install a current release of runsc, or use isolation: container")
	}
	return nil
}

// runtimeName is the name under which Docker knows the gVisor that the manifest needs.
func runtimeName(e *engine.Engine, m *manifest.Manifest) string {
	if isDirect(m) && slices.Contains(e.Runtimes, directRuntime) {
		return directRuntime
	}
	return gvisorRuntime
}

// filter runs while the container holds only the guest, which sends no packet.
func (r *run) filter() error {
	id := r.folder.containerID()
	out, err := r.engine.Output(context.Background(), "container", "inspect", "--format", "{{.State.Pid}}", r.folder.name)
	if err != nil {
		return err
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	// The handle is opened first and read last, so a number that is used again in between is noticed.
	process, err := os.OpenRoot(fmt.Sprint("/proc/", pid))
	if err != nil {
		return r.elsewhere()
	}
	defer process.Close()
	namespace, err := os.Open(fmt.Sprint("/proc/", pid, "/ns/net"))
	if err != nil {
		return r.elsewhere()
	}
	defer namespace.Close()
	// The engine's number means another process, or none, if it runs on another kernel.
	if groups, _ := process.ReadFile("cgroup"); id == "" || !strings.Contains(string(groups), id) {
		return r.elsewhere()
	}
	if args, _ := process.ReadFile("cmdline"); r.GVisor && slices.Contains(strings.Split(string(args), "\x00"), "--network=none") {
		return fault.NoSandbox("no_runsc", "the runtime %s of %s has --network=none, so network.mode: direct would have no network", runtimeName(r.engine, r.spec.Manifest), r.engine).
			Fix("add one without it: " + addDirect)
	}
	return r.spec.Filter(namespace)
}

func (r *run) elsewhere() error {
	return fault.NoSandbox("no_filter", "network.mode: direct can't filter this container: %s runs it where Bulkhead can't see it, as on another machine", r.engine).
		Fix("run Bulkhead on the engine's own machine" + orTCP)
}
