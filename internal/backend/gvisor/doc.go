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
)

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
	out, _ := exec.CommandContext(ctx, path, "--version").Output()
	return regexp.MustCompile(`[~-]20(1\d|2[012])\d{4}`).Match(out)
})
