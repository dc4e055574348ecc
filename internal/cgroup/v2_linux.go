package cgroup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// makeV2 makes the group as near to the caller's own cgroup as is allowed.
func (g *Group) makeV2(ctx context.Context, own position, limits Limits, guest func() (int, error)) error {
	here, err := own.find(unified)
	if err != nil {
		return err
	}
	g.support.Kind = kindV2
	parent, err := nearestParent(here, limits.controllers())
	if err != nil && systemdRuns() {
		g.support.Kind = kindSystemd
		parent, err = delegatedScope(ctx, own, guest, limits.controllers())
	}
	if err != nil {
		return err
	}
	f, err := makeFolder(parent)
	if err != nil {
		return err
	}
	g.folders = append(g.folders, f)
	if g.dir, err = os.Open(f.path); err != nil {
		return err
	}
	g.limitV2(f.path, limits.within(here, parent))
	return nil
}

func (g *Group) limitV2(dir string, limits Limits) {
	available := words(dir, "cgroup.controllers")
	has := func(controller string) bool {
		return slices.Contains(available, controller) ||
			g.held(fmt.Errorf("the %s controller is not delegated", controller))
	}
	g.support.Memory = has("memory") && g.held(cmp.Or(
		set(dir, "memory.max", limits.bytes()),
		setSwap(dir, "memory.swap.max", "0"),
		g.kills.open(dir, "memory.events", "oom_kill")))
	g.support.Pids = has("pids") && g.held(g.limitPids(dir, limits))
	quota, period := limits.bandwidth()
	if limits.CPU > 0 && has("cpu") {
		g.support.CPU = g.held(set(dir, "cpu.max", quota+" "+period))
		allowBurst(dir, "cpu.max.burst", quota)
	}
}

// within lowers the limits to those of the cgroups that a group in parent leaves
// behind. v2 seldom lets a group be below the caller's own, and a sandbox should
// not get more than its caller has.
func (l Limits) within(here place, parent string) Limits {
	for _, dir := range here.upward() {
		if strings.HasPrefix(parent+"/", dir+"/") {
			break
		}
		if n, ok := number(dir, "memory.max"); ok {
			l.Memory = min(l.Memory, n)
		}
		if n, ok := number(dir, "pids.max"); ok {
			l.Pids = min(l.Pids, int(n))
		}
		var quota, period float64
		value, _ := read(dir, "cpu.max")
		if _, err := fmt.Sscan(value, &quota, &period); err == nil {
			l.CPU = min(cmp.Or(l.CPU, quota/period), quota/period)
		}
	}
	return l
}

func words(dir, name string) []string {
	value, _ := read(dir, name)
	return strings.Fields(value)
}
