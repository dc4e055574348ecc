// Package gvisor runs a command under runsc alone, on the file view that the
// native sandbox would have. It needs no container engine and no root.
//
//	gateway ─▶ stage (PID 1 of its own namespaces) ─▶ runsc ─▶ [ guest ─ command ]
//
// The host's kernel holds the view and the cgroup, so neither rests on gVisor.
package gvisor

import (
	"context"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// NeedsProxy says what a server under gVisor can't reach by itself.
const NeedsProxy = "narrower than native: an address other than localhost, and an unusual port that no rule names, are reached only through proxy.bulkhead.internal:3128"

// HostThreads is a cgroup's limit on gVisor's own threads, a few for each of the
// command's. It is a backstop: RLIMIT_NPROC in gVisor's kernel holds limits.pids.
func HostThreads(l manifest.Limits) int {
	const own, perTask, kernelMost = 512, 8, 4 << 20
	return min(own+perTask*l.MaxPids(), kernelMost)
}

// Backend implements backend.Backend.
type Backend struct{}

// Installed reports whether runsc is on PATH. It starts nothing. Check says
// whether a manifest's limits can be held, and Outdated whether it is fit for any program.
func Installed() bool {
	_, err := findRunsc()
	return err == nil
}

// Outdated reports whether runsc is of 2022 or before, as Debian 12's is. That
// confines, but ls and stat of coreutils 9 fail under it. It asks runsc once.
var Outdated = sync.OnceValue(func() bool {
	path, err := findRunsc()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, _ := bounded.Output(exec.CommandContext(ctx, path, "--version"), 64<<10)
	return regexp.MustCompile(`[~-]20(1\d|2[012])\d{4}`).Match(out)
})
