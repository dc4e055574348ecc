package cgroup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// makeV1 makes a cgroup below the caller's own in each hierarchy.
func (g *Group) makeV1(own position, limits Limits) {
	g.support.Kind = kindV1
	// Controllers that are mounted together share a folder.
	made := map[string]string{}
	hold := func(controller string, apply func(dir string, parent place) error) bool {
		parent, err := own.find(controller)
		if err == nil && made[parent.dir] == "" {
			made[parent.dir], err = g.addV1(parent.dir)
		}
		if err == nil {
			err = apply(made[parent.dir], parent)
		}
		return g.held(err)
	}
	g.support.Memory = hold("memory", func(dir string, _ place) error {
		return cmp.Or(
			set(dir, "memory.limit_in_bytes", limits.bytes()),
			setSwap(dir, "memory.memsw.limit_in_bytes", limits.bytes()),
			resumeKilling(dir),
			g.kills.open(dir, "memory.oom_control", "oom_kill"))
	})
	g.support.Pids = hold("pids", func(dir string, _ place) error { return g.limitPids(dir, limits) })
	if limits.CPU == 0 {
		sweepCPU(own)
		return
	}
	g.support.CPU = hold("cpu", func(dir string, parent place) error {
		// v1 refuses a larger share than an outer cgroup has.
		for _, outer := range parent.upward() {
			quota, capped := number(outer, "cpu.cfs_quota_us")
			if period, ok := number(outer, "cpu.cfs_period_us"); ok && capped {
				limits.CPU = min(limits.CPU, float64(quota)/float64(period))
			}
		}
		quota, period := limits.bandwidth()
		defer allowBurst(dir, "cpu.cfs_burst_us", quota)
		return cmp.Or(set(dir, "cpu.cfs_period_us", period), set(dir, "cpu.cfs_quota_us", quota))
	})
}

// sweepCPU sweeps a hierarchy that this start has no use for, but a killed one may have had.
func sweepCPU(own position) {
	parent, err := own.find("cpu")
	if err != nil || mayWrite(parent.dir) != nil {
		return
	}
	if dir, err := os.Open(parent.dir); err == nil {
		defer dir.Close()
		sweep(dir)
	}
}

func (g *Group) addV1(parent string) (dir string, err error) {
	if err := mayWrite(parent); err != nil {
		return "", err
	}
	f, err := makeFolder(parent)
	if err != nil {
		return "", err
	}
	g.folders = append(g.folders, f)
	tasks, err := os.OpenFile(filepath.Join(f.path, "tasks"), os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	g.tasks = append(g.tasks, tasks)
	return f.path, nil
}

// resumeKilling undoes an inherited setting that would freeze a group at its
// memory limit. It writes only if it must, since new kernels log each write.
func resumeKilling(dir string) error {
	state, err := read(dir, "memory.oom_control")
	if strings.Contains(state, "oom_kill_disable 1") {
		return write(dir, "memory.oom_control", "0")
	}
	return err
}

// limitPids is the same on v1 and v2.
func (g *Group) limitPids(dir string, limits Limits) error {
	return cmp.Or(set(dir, "pids.max", limits.threads()), g.denied.open(dir, "pids.events", "max"))
}
