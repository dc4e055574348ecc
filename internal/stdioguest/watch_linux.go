package stdioguest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/pace"
	"github.com/bulkhead/bulkhead/internal/view"
)

// watch reports the limits that are met, and kills a command that passes one
// that no kernel holds. The function returned stops it after a last look.
func (g *guest) watch() (stop func()) {
	period, measuring := time.Second, g.launch.WatchMemory > 0 || g.launch.WatchThreads > 0 || g.launch.WatchCPU > 0
	if measuring {
		period = 100 * time.Millisecond
	}
	pacer := pace.New(g.launch.WatchCPU)
	look := func() {
		if g.launch.WatchCPU > 0 {
			pacer.Look("/proc", func(pause bool) {
				_ = unix.Kill(-1, map[bool]unix.Signal{true: unix.SIGSTOP, false: unix.SIGCONT}[pause])
			})
		}
		memory, pids := g.group.Hits()
		if measuring {
			bytes, threads := g.measure()
			overMemory := g.launch.WatchMemory > 0 && bytes > g.launch.WatchMemory
			overPids := g.launch.WatchThreads > 0 && threads > g.launch.WatchThreads
			if overMemory || overPids {
				_ = unix.Kill(-1, unix.SIGKILL)
			}
			memory, pids = memory || overMemory, pids || overPids
		}
		for limit, hit := range map[backend.Limit]bool{backend.Memory: memory, backend.Pids: pids} {
			if hit {
				_ = g.Control.Send(channel.New(channel.Hit, string(limit)))
			}
		}
	}
	ending := make(chan struct{})
	go func() {
		for ticks := time.Tick(period); ; look() {
			select {
			case <-ending:
				return
			case <-ticks:
			}
		}
	}()
	return func() {
		ending <- struct{}{}
		look()
	}
}

// measure counts the memory of the command's processes and scratch folders, and its threads.
func (g *guest) measure() (bytes, threads int) {
	processes, _ := filepath.Glob("/proc/[0-9]*/task")
	for _, tasks := range processes {
		if tasks == "/proc/1/task" {
			continue
		}
		list, _ := os.ReadDir(tasks)
		threads += len(list)
		for _, task := range list { // the first may have ended, and shows no memory then
			status, _ := os.ReadFile(filepath.Join(tasks, task.Name(), "status"))
			if kB := resident(string(status)); kB > 0 {
				bytes += kB << 10
				break
			}
		}
	}
	total, ownKernel := gvisorsCount()
	if ownKernel {
		bytes = total
	}
	for _, e := range g.spec.Entries {
		var fs unix.Statfs_t
		if e.Kind == view.Scratch && unix.Statfs(e.Path, &fs) == nil && (!ownKernel || fs.Type != unix.TMPFS_MAGIC) {
			bytes += int(fs.Blocks-fs.Bfree) * int(fs.Bsize)
		}
	}
	return bytes, threads
}

// resident leaves out mapped files where the kernel tells them apart.
func resident(status string) int {
	kB := map[string]int{}
	for line := range strings.Lines(status) {
		if words := strings.Fields(line); len(words) == 3 {
			kB[words[0]], _ = strconv.Atoi(words[1])
		}
	}
	return kB["VmRSS:"] - kB["RssFile:"] + kB["VmSwap:"]
}

// gvisorsCount is the sandbox's memory with its tmpfs, each shared page counted
// once. Only there does meminfo leave out the host.
func gvisorsCount() (bytes int, ok bool) {
	if !underGVisor() {
		return 0, false
	}
	info, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(info), "AnonPages:")
	var kB int
	_, err := fmt.Sscan(rest, &kB)
	return kB << 10, err == nil
}
