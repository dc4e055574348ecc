package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// ownMiB is a process's PSS.
func ownMiB(b *testing.B, pid any) (total float64) {
	report, err := os.ReadFile(fmt.Sprintf("/proc/%v/smaps_rollup", pid))
	testbed.Must(b, err)
	_, rest, _ := strings.Cut(string(report), "\nPss:")
	_, err = fmt.Sscan(rest, &total)
	testbed.Must(b, err)
	return total / 1024
}

// peakMiB is the most that a process has had resident, and zero once it has ended.
func peakMiB(pid int) (kB float64) {
	report, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(report), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kB)
	return kB / 1024
}

// lastPeakMiB watches a process to its end. Its rusage would count what its parent held at the fork.
func lastPeakMiB(pid int) (last float64) {
	for now := peakMiB(pid); now > 0; now = peakMiB(pid) {
		last = now
		time.Sleep(5 * time.Millisecond)
	}
	return last
}

// addedMiB is the PSS of a process and all below it, but for the servers, which are known by their command line.
func addedMiB(b *testing.B, pid any, server ...string) (total float64) {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%v/cmdline", pid))
	testbed.Must(b, err)
	if argv := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00"); len(argv) == len(server) && slices.Equal(argv[1:], server[1:]) {
		return 0
	}
	total = ownMiB(b, pid)
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%v/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			total += addedMiB(b, child, server...)
		}
	}
	return total
}

func BenchmarkMemoryAddedForOneServer(b *testing.B) {
	user, argv := testbed.NewUser(b), nodeServer(b, "server-everything")
	ours, theirs := confined(user, argv...), underSandboxRuntime(b, user, argv...)
	medians(2000, echoes(b, ours, 16), echoes(b, theirs, 16))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(addedMiB(b, ours.Process.Pid, argv...), "MiB")
	b.ReportMetric(addedMiB(b, theirs.Process.Pid, argv...), "MiB-sandbox-runtime")
}
