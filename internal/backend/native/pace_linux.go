package native

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// tick is the unit of the times in /proc, on every architecture that Bulkhead runs on.
const tick = 10 * time.Millisecond

// pacer holds a sandbox to its share of the CPU where no cgroup does, by
// pausing its processes until they have paid back what they took too much.
type pacer struct {
	looked     time.Time
	used, debt time.Duration
	paused     bool
}

func (p *pacer) hold(proc string, pids []string, limits manifest.Limits) {
	now, used := time.Now(), cpuTime(proc+"1", false)
	for _, pid := range pids {
		used += cpuTime(proc+pid, true)
	}
	share := time.Duration(float64(now.Sub(p.looked)) * limits.MaxCPU())
	p.debt = max(0, p.debt+max(0, used-p.used)-share)
	p.looked, p.used = now, used

	sig := unix.SIGSTOP
	if p.debt == 0 {
		sig = unix.SIGCONT
	}
	if p.debt > 0 || p.paused {
		for _, pid := range pids {
			signalThrough(proc+pid, sig)
		}
	}
	p.paused = p.debt > 0
}

// cpuTime is what a process's reaped children have used, and with own, the process too.
func cpuTime(process string, own bool) (total time.Duration) {
	stat, _ := os.ReadFile(process + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	first := 13 // cutime, then cstime
	if own {
		first = 11 // utime and stime come before them
	}
	for i := first; i < min(15, len(fields)); i++ {
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		total += time.Duration(n) * tick
	}
	return total
}

// signalThrough needs no pid of the host's, which could name another process by now.
func signalThrough(process string, sig unix.Signal) {
	if dir, err := os.Open(process); err == nil {
		_ = unix.PidfdSendSignal(int(dir.Fd()), sig, nil, 0) // it may have ended
		dir.Close()
	}
}
