// Package pace holds a sandbox to its share of the CPU where no cgroup does, by
// having its processes paused until they have paid back what they took too much.
package pace

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the times in /proc, on every architecture that Bulkhead runs on.
const tick = 10 * time.Millisecond

// Pacer keeps one sandbox's account.
type Pacer struct {
	cores      float64
	looked     time.Time
	used, debt time.Duration
}

// New opens the account now.
func New(cores float64) *Pacer { return &Pacer{cores: cores, looked: time.Now()} }

// Look reads a sandbox's /proc, and calls pause for as long as the processes
// owe time, and once more with false when they no longer do.
func (p *Pacer) Look(proc string, pause func(bool)) {
	now, used, owed := time.Now(), time.Duration(0), p.debt > 0
	entries, _ := os.ReadDir(proc)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			used += cpuTime(proc+"/"+entry.Name(), pid != 1)
		}
	}
	share := time.Duration(float64(now.Sub(p.looked)) * p.cores)
	p.debt = max(0, p.debt+max(0, used-p.used)-share)
	p.looked, p.used = now, used
	if owed || p.debt > 0 {
		pause(p.debt > 0)
	}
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
