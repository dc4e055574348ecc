package container

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/gvisor"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// cgroupPids is the engine's limit on threads.
func cgroupPids(l manifest.Limits, underGVisor bool) int {
	if underGVisor {
		return gvisor.HostThreads(l)
	}
	return l.MaxPids() + channel.GuestThreads
}

// limitArguments leaves out what the engine says it can't hold, and would fail on.
func limitArguments(e *engine.Engine, l manifest.Limits, underGVisor bool) (args []string) {
	if e.Memory {
		args = append(args, fmt.Sprint("--memory=", l.MaxMemory()), fmt.Sprint("--memory-swap=", l.MaxMemory()))
	}
	if e.CPU && l.MaxCPU() > 0 {
		// Docker refuses --cpus above the machine's count, where a quota is merely never met.
		const period = 100_000
		args = append(args, "--cpu-period="+strconv.Itoa(period), "--cpu-quota="+strconv.Itoa(int(l.MaxCPU()*period)))
	}
	if e.Pids {
		args = append(args, "--pids-limit="+strconv.Itoa(cgroupPids(l, underGVisor)))
	}
	return args
}

// holds says which limits a kernel enforces.
type holds struct{ memory, cpu, pids bool }

func heldBy(applied channel.Applied, l manifest.Limits, underGVisor bool) holds {
	return holds{
		memory: applied.HoldsMemory(l.MaxMemory()),
		cpu:    applied.HoldsCPU(l.MaxCPU()),
		pids:   underGVisor || applied.Pids > 0 && applied.Pids <= int64(cgroupPids(l, false)),
	}
}

// refuse is for a limit that the user set. A default one may rest on the guest's watchdog.
func (h holds) refuse(e *engine.Engine, l manifest.Limits) error {
	var loose []string
	if l.Memory != 0 && !h.memory {
		loose = append(loose, "limits.memory")
	}
	if l.CPU != 0 && !h.cpu {
		loose = append(loose, "limits.cpu")
	}
	if l.Pids != 0 && !h.pids {
		loose = append(loose, "limits.pids")
	}
	if loose == nil || l.BestEffort {
		return nil
	}
	return fault.NoSandbox("limit_not_enforced", "the kernel can't enforce %s here: the engine (%s) doesn't apply it on cgroup %s", strings.Join(loose, " and "), e, e.Cgroup).
		Fix("use an engine that has the cgroup controllers (a rootless one needs cgroup v2); or accept less with limits.best_effort (--best-effort)")
}

func (h holds) describe(e *engine.Engine, l manifest.Limits, underGVisor bool) backend.Enforcement {
	const watchdog = "a watchdog, not the kernel"
	by := func(held bool, otherwise string) string {
		if held {
			return fmt.Sprintf("cgroup %s, set by %s and checked at each start", e.Cgroup, e.Kind)
		}
		return otherwise
	}
	enforcement := backend.Enforcement{Memory: by(h.memory, watchdog), CPU: by(h.cpu, watchdog), Pids: by(h.pids, watchdog)}
	if l.MaxCPU() == 0 {
		enforcement.CPU = "no cap"
	}
	if underGVisor {
		enforcement.Pids = "RLIMIT_NPROC in gVisor's kernel"
	}
	return enforcement
}
