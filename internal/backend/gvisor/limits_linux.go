package gvisor

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Check implements backend.Backend. It tries the limits, and not runsc.
func (Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	if _, err := supported(m); err != nil {
		return backend.Enforcement{}, err
	}
	support, err := cgroup.Probe(context.Background(), cgroupLimits(m.Limits))
	if err != nil {
		support = cgroup.Support{Lacks: err}
	}
	return enforcement(m.Limits, support)
}

// supported returns the path of runsc.
func supported(m *manifest.Manifest) (string, error) {
	if m.Network.Mode == manifest.Direct {
		return "", fault.NoSandbox("not_enforced", "runsc alone has no link for the filter of network.mode: direct").
			Fix("name an image, so that a rootful engine runs it, or use network.mode: all, which is every outside address over TCP")
	}
	return findRunsc()
}

func findRunsc() (string, error) {
	path, err := exec.LookPath("runsc")
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fault.NoSandbox("no_runsc", "isolation: gvisor needs runsc, which is not on PATH").
			Fix("install it (on Debian and Ubuntu: sudo apt install runsc), or use isolation: native")
	}
	return path, nil
}

func cgroupLimits(l manifest.Limits) cgroup.Limits {
	return cgroup.Limits{Memory: l.MaxMemory(), CPU: l.MaxCPU(), Pids: HostThreads(l)}
}

// enforcement refuses a limit that the user set and no kernel can hold.
func enforcement(l manifest.Limits, support cgroup.Support) (backend.Enforcement, error) {
	e := backend.Enforcement{Memory: "a watchdog, not the kernel", CPU: "no cap", Pids: "RLIMIT_NPROC in gVisor's kernel",
		Notes: []string{NeedsProxy, "it sees itself as uid 0, without capabilities; on this machine it has your uid"}}
	var loose []string
	if support.Memory {
		e.Memory = support.Kind + ", gVisor's own use included"
	} else if l.Memory != 0 {
		loose = append(loose, "limits.memory")
	}
	if l.MaxCPU() != 0 {
		if e.CPU = support.Kind; !support.CPU {
			e.CPU = "a watchdog, not the kernel"
		}
	}
	if l.CPU != 0 && !support.CPU {
		loose = append(loose, "limits.cpu")
	}
	if support.Lacks != nil {
		e.Notes = append(e.Notes, support.Lacks.Error())
	}
	if loose == nil || l.BestEffort {
		return e, nil
	}
	return e, fault.NoSandbox("limit_not_enforced", "the kernel can't enforce %s here: %v", strings.Join(loose, " and "), support.Lacks).
		Fix("run in a systemd user session on cgroup v2, or as root; or accept less with limits.best_effort (--best-effort)")
}
