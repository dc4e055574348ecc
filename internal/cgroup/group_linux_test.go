//go:build full

package cgroup

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// newGroup makes a real group that holds all its limits, and checks at the end
// that nothing is left of it.
func newGroup(t *testing.T, limits Limits) *Group {
	t.Helper()
	if os.Geteuid() != 0 {
		testbed.Missing(t, "cgroups are tested as root")
	}
	guest := exec.Command("sleep", "120")
	testbed.Must(t, guest.Start())
	t.Cleanup(func() { _, _ = guest.Process.Kill(), guest.Wait() })
	g, err := New(t.Context(), limits, guest.Process.Pid)
	if err != nil {
		testbed.Missing(t, "no cgroup: %v", err)
	}
	folders := g.folders
	t.Cleanup(func() {
		testbed.Must(t, g.Close())
		for _, f := range folders {
			if exists(f.path) {
				t.Errorf("%s is left", f.path)
			}
		}
	})
	testbed.Must(t, g.Lacks())
	if memory, cpu, pids := g.Holds(); !memory || !pids || cpu != (limits.CPU > 0) {
		t.Fatalf("%+v is held as %+v", limits, g.support)
	}
	return g
}

// runIn runs a shell script in the group and reports whether it succeeded.
func runIn(g *Group, script string) bool {
	dir, tasks := g.Entry()
	for i := range tasks {
		script = fmt.Sprintf("echo 0 >&%d; %s", 3+i, script)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.ExtraFiles = tasks
	if dir != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	}
	return cmd.Run() == nil
}

func TestLimitsStopWhatExceedsThem(t *testing.T) {
	const (
		hog   = "dd if=/dev/zero of=/dev/null bs=64M count=1"
		forks = "sleep 0.3 | cat | cat | cat | cat | cat | cat | cat"
	)
	for _, c := range []struct {
		name, script string
		limits       Limits
		memory, pids bool
	}{
		{"memory", hog, Limits{Memory: 32 << 20, Pids: 50}, true, false},
		{"enough memory", hog, Limits{Memory: 128 << 20, Pids: 50}, false, false},
		{"pids", forks, Limits{Memory: 128 << 20, Pids: 3}, false, true},
		{"enough pids", forks, Limits{Memory: 128 << 20, Pids: 50}, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := newGroup(t, c.limits)
			ok := runIn(g, c.script)
			if memory, pids := g.Hits(); memory != c.memory || pids != c.pids || ok == (memory || pids) {
				t.Errorf("succeeded: %v, hit memory: %v, hit pids: %v", ok, memory, pids)
			}
		})
	}
}

func TestOnePeriodsShareCanBeSavedUp(t *testing.T) {
	g := newGroup(t, Limits{Memory: 64 << 20, CPU: 0.5, Pids: 9})
	dir := g.folders[len(g.folders)-1].path
	v1, _ := number(dir, "cpu.cfs_burst_us")
	if v2, _ := number(dir, "cpu.max.burst"); v1+v2 != 50_000 {
		t.Errorf("the burst is %d on v1, and %d on v2", v1, v2)
	}
}

func TestCPUIsThrottled(t *testing.T) {
	for cores, want := range map[float64]bool{0.05: true, 4: false} {
		g := newGroup(t, Limits{Memory: 64 << 20, CPU: cores, Pids: 9})
		var throttled counter
		testbed.Must(t, throttled.open(g.folders[len(g.folders)-1].path, "cpu.stat", "nr_throttled"))
		// One short loop may end within its burst, and the kernel counts only at the end of a period.
		got := false
		for round := 0; round < 30 && !got; round++ {
			if !runIn(g, "i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done") {
				t.Fatal("the loop failed")
			}
			got = throttled.risen()
		}
		if got != want {
			t.Errorf("%v cores: throttled is %v", cores, got)
		}
		throttled.file.Close()
	}
}

func TestOddLimitsAreHeld(t *testing.T) {
	newGroup(t, Limits{Memory: 10_000_001, CPU: 0.29, Pids: 1})
	newGroup(t, Limits{Memory: 1 << 20, CPU: 0.001, Pids: 1})
	newGroup(t, Limits{Memory: math.MaxInt64, CPU: 1e12, Pids: math.MaxInt})
}

func TestALimitThatTheKernelRefusesIsNotHeld(t *testing.T) {
	kind := newGroup(t, Limits{Memory: 1 << 30, Pids: 9}).Kind()
	got, err := Probe(t.Context(), Limits{Memory: 1 << 30, CPU: 0.0001, Pids: 9})
	testbed.Must(t, err)
	if got.Kind != kind || !got.Memory || !got.Pids || got.CPU || got.Lacks == nil {
		t.Errorf("got %+v", got)
	}
}

func TestV1NestsBelowTheCaller(t *testing.T) {
	outer := newGroup(t, Limits{Memory: 1 << 30, CPU: 0.5, Pids: 99})
	if outer.Kind() != kindV1 {
		t.Skip("this machine's controllers are on v2, whose nesting e2e/cgroupv2 tests")
	}
	own, err := locate()
	testbed.Must(t, err)
	for _, controller := range []string{"memory", "pids", "cpu"} {
		here, err := own.find(controller)
		testbed.Must(t, err)
		i := slices.IndexFunc(outer.folders, func(f *folder) bool { return filepath.Dir(f.path) == here.dir })
		if i < 0 {
			t.Fatalf("no group below %s", here.dir)
		}
		own.paths[controller] = filepath.Join(own.paths[controller], filepath.Base(outer.folders[i].path))
	}
	inner := new(Group)
	inner.makeV1(own, Limits{Memory: 1 << 30, CPU: 2, Pids: 99})
	defer inner.Close()
	testbed.Must(t, inner.Lacks())
	if quota, _ := read(inner.folders[len(inner.folders)-1].path, "cpu.cfs_quota_us"); quota != "50000" {
		t.Errorf("the quota below half a core is %s", quota)
	}
}

func TestAStartWithFewerLimitsSweepsAll(t *testing.T) {
	killed := newGroup(t, Limits{Memory: 1 << 30, CPU: 1, Pids: 9})
	if killed.Kind() == kindSystemd {
		t.Skip("systemd removes this machine's groups, which e2e/cgroupv2 tests")
	}
	for _, f := range killed.folders {
		f.parent.Close()
	}
	newGroup(t, Limits{Memory: 1 << 30, Pids: 9})
	for _, f := range killed.folders {
		if exists(f.path) {
			t.Errorf("%s is left", f.path)
		}
	}
}
