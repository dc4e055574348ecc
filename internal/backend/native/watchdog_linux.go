package native

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/pace"
)

// A cgroup needs watching only so that its hits are reported.
const (
	watchdogPeriod = 100 * time.Millisecond
	cgroupPeriod   = time.Second
)

// watch reports the limits that are met, and kills a sandbox that passes one
// that the kernel doesn't hold. The function returned stops it after a last look.
func (s *sandbox) watch() (stop func()) {
	period, measuring := cgroupPeriod, s.means.memory == byWatchdog || s.means.pids == byWatchdog || s.means.pids == byRlimit || s.means.cpu == byWatchdog
	if measuring {
		period = watchdogPeriod
	}
	reported := map[backend.Limit]bool{}
	report := func(limit backend.Limit, hit bool) {
		if hit && !reported[limit] {
			reported[limit] = true
			s.spec.LimitHit(limit)
		}
	}
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		pacer := pace.New(s.spec.Manifest.Limits.MaxCPU())
		for running := true; running; {
			select {
			case <-ending:
				running = false
			case <-ticker.C:
			}
			if s.group != nil {
				memory, pids := s.group.Hits()
				report(backend.Memory, memory)
				report(backend.Pids, pids)
			}
			if running && measuring {
				s.measure(report, pacer)
			}
		}
	}()
	return func() {
		close(ending)
		<-ended
	}
}

func (s *sandbox) measure(report func(backend.Limit, bool), pacer *pace.Pacer) {
	if len(s.measured) == 0 {
		s.Kill()
		return
	}
	limits, proc := s.spec.Manifest.Limits, "/proc/self/fd/"+strconv.Itoa(int(s.measured[0].Fd()))+"/"
	pids := serverPids(proc)
	if s.means.cpu == byWatchdog {
		pacer.Look(proc, func(pause bool) {
			for _, pid := range pids {
				signalThrough(proc+pid, map[bool]unix.Signal{true: unix.SIGSTOP, false: unix.SIGCONT}[pause])
			}
		})
	}
	var threads, resident, files int64
	for _, pid := range pids {
		status := readStatus(proc + pid)
		threads += sumFields(status, "Threads")
		resident += sumFields(status, "RssAnon", "RssShmem", "VmSwap") << 10
	}
	for _, scratch := range s.measured[1:] {
		var fs unix.Statfs_t
		if unix.Fstatfs(int(scratch.Fd()), &fs) == nil {
			files += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	overMemory := s.means.memory == byWatchdog && resident+files > limits.MaxMemory() && proportional(proc, pids)+files > limits.MaxMemory()
	overPids := s.means.pids == byWatchdog && threads > int64(limits.MaxPids())
	if overMemory || overPids {
		s.Kill()
	}
	report(backend.Memory, overMemory)
	report(backend.Pids, overPids || s.means.pids == byRlimit && threads >= int64(limits.MaxPids()))
}

// signalThrough needs no pid of the host's, which could name another process by now.
func signalThrough(process string, sig unix.Signal) {
	if dir, err := os.Open(process); err == nil {
		_ = unix.PidfdSendSignal(int(dir.Fd()), sig, nil, 0) // it may have ended
		dir.Close()
	}
}

// serverPids lists the sandbox's processes but the guest.
func serverPids(proc string) (pids []string) {
	entries, _ := os.ReadDir(proc)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != 1 {
			pids = append(pids, entry.Name())
		}
	}
	return pids
}

// liveThread is the folder that shows a process's memory: its own, unless its first thread has ended.
func liveThread(process string) (dir, status string) {
	data, _ := os.ReadFile(process + "/status")
	if strings.Contains(string(data), "\nRssAnon:") {
		return process, string(data)
	}
	if threads, _ := os.ReadDir(process + "/task"); len(threads) > 1 {
		for _, thread := range threads {
			dir = process + "/task/" + thread.Name()
			if data, _ := os.ReadFile(dir + "/status"); strings.Contains(string(data), "\nRssAnon:") {
				return dir, string(data)
			}
		}
	}
	return process, string(data)
}

func readStatus(process string) string {
	_, status := liveThread(process)
	return status
}

// proportional counts a page that processes share once. It is slower than the resident sizes.
func proportional(proc string, pids []string) (total int64) {
	for _, pid := range pids {
		dir, status := liveThread(proc + pid)
		if rollup, err := os.ReadFile(dir + "/smaps_rollup"); err == nil {
			total += sumFields(string(rollup), "Pss_Anon", "Pss_Shmem", "SwapPss") << 10
		} else {
			total += sumFields(status, "RssAnon", "RssShmem", "VmSwap") << 10
		}
	}
	return total
}

func sumFields(text string, names ...string) (sum int64) {
	for _, name := range names {
		_, rest, _ := strings.Cut(text, "\n"+name+":")
		line, _, _ := strings.Cut(rest, "\n")
		n, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
		sum += n
	}
	return sum
}
