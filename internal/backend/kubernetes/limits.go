package kubernetes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const nobody = 65534

// hasOwnUser reports whether the server gets a uid that nothing else on its node has. A pod's
// spec has no limit on threads, and RLIMIT_NPROC counts all of a uid's, in every pod.
func hasOwnUser(m *manifest.Manifest) bool {
	return m.Limits.Pids != 0 && m.User == 0 && !writesClaims(m)
}

func writesClaims(m *manifest.Manifest) bool {
	return slices.ContainsFunc(m.Kubernetes.Claims, func(c manifest.Claim) bool { return c.Writable })
}

func chooseUser(m *manifest.Manifest) int {
	if hasOwnUser(m) {
		return 1<<30 + rand.IntN(1<<30)
	}
	return cmp.Or(m.User, nobody)
}

func refusePids(m *manifest.Manifest) error {
	if m.Limits.Pids == 0 || hasOwnUser(m) || m.Limits.BestEffort {
		return nil
	}
	return fault.NoSandbox("limit_not_enforced", "the kernel can't enforce limits.pids in this pod: that takes a uid of the pod's own, and code or a writable claim needs a fixed one").
		Fix("set podPidsLimit on the nodes in its place; or accept a watchdog with limits.best_effort (--best-effort)")
}

// millicores rounds down, so that the limit is never above the manifest's.
func millicores(cores float64) int { return int(math.Floor(cores*1000 + 1e-6)) }

// launch has the guest watch what the node doesn't hold, and refuses that for a limit which the user set.
func launch(m *manifest.Manifest, applied channel.Applied) (channel.Launch, error) {
	l, limits, loose := channel.Launch{}, m.Limits, ""
	if l.WatchThreads = limits.MaxPids(); hasOwnUser(m) {
		l.Threads, l.WatchThreads = limits.MaxPids(), 0
	}
	if !applied.HoldsMemory(limits.MaxMemory()) {
		if l.WatchMemory = int(limits.MaxMemory()); limits.Memory != 0 {
			loose = "limits.memory"
		}
	}
	if !applied.HoldsCPU(limits.MaxCPU()) {
		if l.WatchCPU = limits.MaxCPU(); limits.CPU != 0 {
			loose = "limits.cpu"
		}
	}
	// A runtime with a kernel of its own shows its guest no cgroup of the node's.
	if loose == "" || limits.BestEffort || m.Kubernetes.RuntimeClass != "" {
		return l, nil
	}
	return l, fault.NoSandbox("limit_not_enforced", "the kernel can't enforce %s here: the pod's node doesn't apply it, or lets swap get round it", loose).
		Fix("mend the node's kubelet settings; or accept a watchdog with limits.best_effort (--best-effort)")
}
