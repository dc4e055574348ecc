package confinement

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (w *world) recorded(event audit.Event, code string) {
	w.Helper()
	if !slices.ContainsFunc(w.Audit(), func(e audit.Entry) bool { return e.Event == event && e.Code == code }) {
		w.Errorf("the audit log has no %s with code %s: %v", event, code, w.Audit())
	}
}

func TestForkBomb(t *testing.T) {
	each(t, func(w *world) {
		w.denies(flags("--pids", "30"), "fork", "100")
		w.allows(flags("--pids", "130"), "fork", "100")
		var room []string
		if w.has(ownKernel) { // a process costs gVisor about 2 MiB, so the default memory would run out first
			room = flags("--memory", "6g", "--best-effort")
		}
		w.denies(room, "fork", "1100")
	})
}

func TestPidsLeavesOutTheGuest(t *testing.T) {
	each(t, func(w *world) {
		run := func(pids string) testbed.Result {
			return testbed.Finish(w, w.program(w.bulkhead, slices.Concat(flags("exec"), w.backend(), flags("--pids", pids, "--", "/bin/sh", "-c", "sleep 100 & sleep 100 & echo three"))...))
		}
		run("3").Want(w, 0, "three")
		if result := run("2"); result.Status == 0 || !strings.Contains(result.Stderr, "ork") {
			w.Errorf("a third process was started: %+v", result)
		}
	})
}

func TestMemoryHog(t *testing.T) {
	each(t, func(w *world) {
		for _, hog := range [][]string{
			{"hog", "128", strconv.Itoa(unix.MAP_PRIVATE)},
			{"hog", "128", strconv.Itoa(unix.MAP_SHARED)},
			{"fill", "/tmp/file", "40", "+", "fill", "/dev/shm/file", "40"},
		} {
			w.run(flags("--memory", "64m", "--best-effort"), append(hog, "+", "sleep", "100")...).Want(w, 137, "out of memory", "--memory")
			w.allows(flags("--memory", "256m", "--best-effort"), hog...)
		}
		w.recorded(audit.LimitHit, "memory_limit")
	})
}

func TestLimitIsHeldByTheKernelOrRefused(t *testing.T) {
	each(t, func(w *world) {
		args := w.execArgs(flags("--memory", "64m"), "hog", "128", strconv.Itoa(unix.MAP_PRIVATE), "+", "say", "passed")
		result := testbed.Finish(w, w.program(w.bulkhead, args...))
		args[0] = "explain"
		explained := testbed.Finish(w, w.program(w.bulkhead, args...))
		if result.Status == 125 {
			result.Want(w, 125, "can't enforce limits.memory", "--best-effort")
			explained.Want(w, 125, "can't enforce limits.memory")
			return
		}
		w.lacks(result.Want(w, 137, "out of memory").Stdout, "passed")
		explained.Want(w, 0, "64 MiB (cgroup")
	})
}
