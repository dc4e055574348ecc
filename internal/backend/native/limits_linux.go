package native

import (
	"context"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// means says what holds each limit: a kind of cgroup, or one of those below.
type means struct{ memory, cpu, pids string }

const (
	byRlimit   = "RLIMIT_NPROC"
	byWatchdog = "a watchdog, not the kernel"
	uncapped   = "no cap"
)

// Check implements backend.Backend. It tries the limits, and not the namespaces.
func (Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	if err := supported(m); err != nil {
		return backend.Enforcement{}, err
	}
	support, err := cgroup.Probe(context.Background(), cgroupLimits(m.Limits))
	if err != nil {
		support = cgroup.Support{Lacks: err}
	}
	chosen, err := chooseMeans(m.Limits, support, rlimitCountsThreads())
	e := backend.Enforcement{Memory: chosen.memory, CPU: chosen.cpu, Pids: chosen.pids}
	if support.Lacks != nil {
		e.Notes = append(e.Notes, support.Lacks.Error())
	}
	return e, err
}

func supported(m *manifest.Manifest) error {
	if m.Network.Mode == manifest.Direct {
		return fault.NoSandbox("not_enforced", "the native sandbox can't enforce network.mode: direct").
			Fix("use isolation: container, as root with a rootful engine; or network.mode: all, which is every outside address over TCP")
	}
	if guest.LandlockABI() < guest.MinLandlock {
		return fault.NoSandbox("no_landlock", "this kernel has no Landlock, or only its first version").
			Fix("use Linux 5.19 or later, with landlock in the lsm= boot option")
	}
	return nil
}

func cgroupLimits(l manifest.Limits) cgroup.Limits {
	return cgroup.Limits{Memory: l.MaxMemory(), CPU: l.MaxCPU(), Pids: l.MaxPids()}
}

// chooseMeans refuses a limit that the user set and the kernel can't hold. No
// rlimit stands in for memory: each counts one process, and address space rather than use.
func chooseMeans(l manifest.Limits, support cgroup.Support, rlimit bool) (means, error) {
	m := means{memory: byWatchdog, cpu: byWatchdog, pids: byWatchdog}
	if rlimit {
		m.pids = byRlimit
	}
	if support.Memory {
		m.memory = support.Kind
	}
	if support.Pids {
		m.pids = support.Kind
	}
	if l.MaxCPU() == 0 {
		m.cpu = uncapped
	} else if support.CPU {
		m.cpu = support.Kind
	}
	var loose []string
	if l.Memory != 0 && m.memory == byWatchdog {
		loose = append(loose, "limits.memory")
	}
	if l.CPU != 0 && m.cpu == byWatchdog {
		loose = append(loose, "limits.cpu")
	}
	if l.Pids != 0 && m.pids == byWatchdog {
		loose = append(loose, "limits.pids")
	}
	if loose == nil || l.BestEffort {
		return m, nil
	}
	remedy := "run in a systemd user session on cgroup v2, or as root"
	if support.Kind != "" {
		remedy = "enable that controller (for a systemd user: Delegate=cpu memory pids in user@.service)"
	}
	return m, fault.NoSandbox("limit_not_enforced", "the kernel can't enforce %s here: %v", strings.Join(loose, " and "), support.Lacks).
		Fix("%s; or accept less with limits.best_effort (--best-effort)", remedy)
}

// rlimitCountsThreads is false for the machine's real root, whom RLIMIT_NPROC
// doesn't bind, whatever uid a user namespace shows it as. /proc/sys is always that root's.
func rlimitCountsThreads() bool {
	var stat unix.Stat_t
	return unix.Stat("/proc/sys", &stat) == nil && int(stat.Uid) != os.Getuid()
}
