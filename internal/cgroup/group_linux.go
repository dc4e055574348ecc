package cgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
)

// Limits is what a group may use. Memory and Pids must be positive.
type Limits struct {
	Memory int64   // bytes, swap included
	CPU    float64 // cores; 0 is no cap
	Pids   int     // threads
}

// Support says which limits a group holds, and by what means.
type Support struct {
	Kind              string
	Memory, CPU, Pids bool
	// Lacks says why a limit that was asked for is not held; nil if all are.
	Lacks error
}

const (
	kindV1      = "cgroup v1"
	kindV2      = "cgroup v2"
	kindSystemd = "cgroup v2, delegated by systemd"
)

// Group is the cgroup of one sandbox.
type Group struct {
	support Support
	dir     *os.File
	tasks   []*os.File

	mu            sync.Mutex
	folders       []*folder
	kills, denied counter
}

// New makes a group with as many of the limits as can be had, or says why none
// can. It first removes the groups that killed Bulkheads left in the same place.
//
// guestPID is the caller's child, not yet waited for, whose own child will join.
// Under systemd it is moved to a scope that lasts as long as it does.
func New(ctx context.Context, limits Limits, guestPID int) (*Group, error) {
	return create(ctx, limits, func() (int, error) { return guestPID, nil })
}

// Probe finds what New would hold, by making such a group and removing it.
func Probe(ctx context.Context, limits Limits) (Support, error) {
	// systemd makes no scope without a process: this one waits for its input to end.
	standIn := exec.Command("/bin/sh", "-c", "read _")
	standIn.Env = []string{}
	g, err := create(ctx, limits, func() (int, error) {
		if _, err := standIn.StdinPipe(); err != nil {
			return 0, err
		}
		if err := standIn.Start(); err != nil {
			return 0, err
		}
		return standIn.Process.Pid, nil
	})
	if standIn.Process != nil {
		defer func() { _, _ = standIn.Process.Kill(), standIn.Wait() }()
	}
	if err != nil {
		return Support{}, err
	}
	return g.support, g.Close()
}

func create(ctx context.Context, limits Limits, guest func() (int, error)) (*Group, error) {
	if limits.Memory <= 0 || limits.Pids <= 0 || !(limits.CPU >= 0) {
		return nil, fmt.Errorf("limits out of range: %+v", limits)
	}
	own, err := locate()
	if err != nil {
		return nil, err
	}
	g := new(Group)
	if own.onV1() {
		g.makeV1(own, limits)
	} else {
		err = g.makeV2(ctx, own, limits, guest)
	}
	if memory, cpu, pids := g.Holds(); err == nil && !memory && !cpu && !pids {
		err = g.support.Lacks
	}
	if err != nil {
		_ = g.Close()
		return nil, err
	}
	return g, nil
}

// held notes why a limit could not be set, if so.
func (g *Group) held(err error) bool {
	if err != nil {
		g.support.Lacks = both(g.support.Lacks, err)
	}
	return err == nil
}

// both joins two reasons on one line, and says none twice.
func both(first, second error) error {
	if first == nil || errors.Is(first, second) {
		return cmp.Or(first, second)
	}
	return fmt.Errorf("%w; %w", first, second)
}

// Holds reports which limits the kernel enforces.
func (g *Group) Holds() (memory, cpu, pids bool) {
	return g.support.Memory, g.support.CPU, g.support.Pids
}

// Lacks says why a limit that was asked for is not held; nil if all are.
func (g *Group) Lacks() error { return g.support.Lacks }

// Kind names the means, for people.
func (g *Group) Kind() string { return g.support.Kind }

// Entry returns the way in: on v2 the folder, for CLONE_INTO_CGROUP; on v1 the
// files to each of which a single-threaded process writes "0". They belong to
// the group. Whoever has the folder can raise the limits, so the guest must
// close its copy after the fork and never let the server inherit it.
func (g *Group) Entry() (dir *os.File, tasks []*os.File) { return g.dir, g.tasks }

// Hits reports whether the kernel has killed a process for want of memory, or
// refused a fork. A hit once seen is remembered. systemd removes a scope, and
// its counts, as soon as the guest ends: ask for the last time before that.
func (g *Group) Hits() (memory, pids bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.kills.risen(), g.denied.risen()
}

// Close removes the group, whose processes must have ended or be ending. What
// it can't remove is left to the next New.
func (g *Group) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, f := range append([]*os.File{g.dir, g.kills.file, g.denied.file}, g.tasks...) {
		if f != nil {
			_ = f.Close()
		}
	}
	var err error
	for _, f := range g.folders {
		err = errors.Join(err, f.remove())
	}
	g.folders = nil
	return err
}
