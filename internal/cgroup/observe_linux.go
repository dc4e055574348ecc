package cgroup

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Observed is a cgroup that someone else made, such as a container engine.
type Observed struct {
	// Limits are the group's own. Zero is none, and a memory limit that swap would get round is none.
	Limits

	memoryDir string
	v1        bool
	alarm     *os.File
	alarmed   atomic.Bool

	mu           sync.Mutex
	memory, pids counter
}

// Observe reads the limits of a process's cgroup; pid may be "self". What can't be read counts as no limit.
func Observe(pid string) *Observed {
	o := &Observed{}
	at, err := locate()
	if err == nil {
		at, err = at.of(pid)
	}
	if err != nil {
		return o
	}
	o.v1 = at.onV1()
	dir := func(controller string) string {
		if !o.v1 {
			controller = unified
		}
		if found, err := at.find(controller); err == nil {
			return found.dir
		}
		return os.DevNull
	}
	o.memoryDir = dir("memory")
	var swap, quota, period int64
	var swapLimited bool
	if o.v1 {
		o.Memory, _ = number(o.memoryDir, "memory.limit_in_bytes")
		swap, swapLimited = number(o.memoryDir, "memory.memsw.limit_in_bytes")
		swap -= o.Memory
		quota, _ = number(dir("cpu"), "cpu.cfs_quota_us")
		period, _ = number(dir("cpu"), "cpu.cfs_period_us")
		_ = o.memory.open(o.memoryDir, "memory.oom_control", "oom_kill")
	} else {
		o.Memory, _ = number(o.memoryDir, "memory.max")
		swap, swapLimited = number(o.memoryDir, "memory.swap.max")
		line, _ := read(dir("cpu"), "cpu.max")
		_, _ = fmt.Sscan(line, &quota, &period)
		_ = o.memory.open(o.memoryDir, "memory.events", "oom")
	}
	var info unix.Sysinfo_t
	if (!swapLimited || swap > 0) && (unix.Sysinfo(&info) != nil || info.Totalswap > 0) {
		o.Memory = 0
	}
	if quota > 0 && period > 0 {
		o.CPU = float64(quota) / float64(period)
	}
	if pids, ok := number(dir("pids"), "pids.max"); ok {
		o.Pids = int(pids)
	}
	_ = o.pids.open(dir("pids"), "pids.events", "max")
	return o
}

// Members yields the processes in cgroups whose path holds name, the newest first as a rule.
func Members(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		proc, err := os.Open("/proc")
		if err != nil {
			return
		}
		defer proc.Close()
		pids, _ := proc.Readdirnames(-1)
		for _, pid := range slices.Backward(pids) {
			list, _ := os.ReadFile("/proc/" + pid + "/cgroup")
			paths := parsePaths(string(list))
			path, onV1 := paths["memory"]
			if !onV1 {
				path = paths[unified]
			}
			// Podman's monitor has a group of its own, named after the container.
			if strings.Contains(path, name) && !strings.Contains(path, "conmon") && !yield(pid) {
				return
			}
		}
	}
}

// Hits says whether the group has run out of memory, and met its limit on threads.
func (o *Observed) Hits() (memory, pids bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.memory.risen() || o.alarmed.Load(), o.pids.risen()
}

// Watch makes Hits remember a lack of memory even if the group is removed right after it.
func (o *Observed) Watch() {
	if o.memory.file == nil {
		return
	}
	var fd int
	var err error
	if o.v1 {
		if fd, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
			_ = write(o.memoryDir, "cgroup.event_control", fmt.Sprint(fd, o.memory.file.Fd()))
		}
	} else if fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		_, _ = unix.InotifyAddWatch(fd, o.memory.file.Name(), unix.IN_MODIFY)
	}
	if err != nil {
		return
	}
	o.alarm = os.NewFile(uintptr(fd), "alarm")
	go func() {
		for event := make([]byte, 4096); ; o.Hits() {
			if _, err := o.alarm.Read(event); err != nil {
				return
			}
			// Version 1 rings before it counts the kill, and also when the group is removed.
			if _, err := read(o.memoryDir, "memory.oom_control"); o.v1 && err == nil {
				o.alarmed.Store(true)
			}
		}
	}()
}

// Close releases the files.
func (o *Observed) Close() {
	for _, f := range []*os.File{o.alarm, o.memory.file, o.pids.file} {
		f.Close()
	}
}
