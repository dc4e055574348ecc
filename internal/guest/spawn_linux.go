package guest

import (
	"errors"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/forkexec"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

// limits is what the gateway found for the command.
type limits struct {
	threads int // for RLIMIT_NPROC; 0 is none
	version int // of the cgroup
	cgroup  []*os.File
}

// spawn starts the command, and reports whether it had to deny Unix sockets outright.
func (g *guest) spawn(l limits, landlock int) (unixDenied bool, err error) {
	policy := seccomp.Policy{Subprocess: g.spec.Subprocess, UnixSockets: seccomp.Checked, Notify: true, SetID: unix.S_ISUID}
	if inRootGroup() {
		policy.SetID |= unix.S_ISGID
	}
	if g.spec.UnixSockets {
		policy.UnixSockets = seccomp.Granted
	}
	if mayInspectChildren() {
		// EBUSY: an outer sandbox already listens to this process's system calls.
		if err := g.spawnWith(policy, l, landlock); !errors.Is(err, forkexec.CallError{Name: loadFilter, Errno: unix.EBUSY}) {
			return false, err
		}
	}
	policy.Notify = false
	if !g.spec.UnixSockets {
		policy.UnixSockets = seccomp.Denied
	}
	return !g.spec.UnixSockets, g.spawnWith(policy, l, landlock)
}

// inRootGroup asks about the group outside, which need not be the one shown inside.
func inRootGroup() bool {
	mapping, _ := os.ReadFile("/proc/self/gid_map")
	ids := strings.Fields(string(mapping))
	return len(ids) < 2 || ids[1] == "0"
}

// mayInspectChildren is false where Yama keeps even a parent from a process's memory.
func mayInspectChildren() bool {
	data, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	scope, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return scope < 2
}

const loadFilter = "load the seccomp filter"

func (g *guest) spawnWith(policy seccomp.Policy, l limits, landlock int) error {
	s := &forkexec.Script{}
	cgroupDir, err := l.apply(s)
	if err != nil {
		return err
	}
	// Go leaves these two ignored if it was started so, and the command would not hear them forwarded.
	for _, sig := range []unix.Signal{unix.SIGHUP, unix.SIGINT} {
		s.Add("reset a signal", unix.SYS_RT_SIGACTION, uintptr(sig), forkexec.Address(s, new([4]uint64)), 0, 8)
	}
	s.Add("enforce Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(landlock), 0)
	var flags uintptr
	if policy.Notify {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	listener := s.Add(loadFilter, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, forkexec.Address(s, seccomp.Server(policy).Program()))
	s.Add("close descriptors", unix.SYS_CLOSE_RANGE, 3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err := s.Exec(g.spec.Path, g.spec.Dir, g.spec.Args, g.spec.Env); err != nil {
		return err
	}

	pid, values, err := s.Run(cgroupDir)
	if failed, ok := errors.AsType[forkexec.CallError](err); ok && failed.Name == forkexec.Execute {
		g.step = StepExec
	}
	if err != nil {
		return err
	}
	g.child = pid
	if policy.Notify {
		go g.connectOnBehalf(seccomp.Listener(values[listener]))
	}
	return nil
}

// apply adds the calls that put the child under the limits, and returns the
// cgroup v2 folder to fork into, if there is one.
func (l limits) apply(s *forkexec.Script) (cgroupDir *uintptr, err error) {
	for _, f := range l.cgroup {
		if l.version == 2 {
			cgroupDir = new(f.Fd())
		} else {
			s.Add("join the cgroup", unix.SYS_WRITE, f.Fd(), forkexec.Address(s, new(byte('0'))), 1)
		}
	}
	s.Limit(unix.RLIMIT_CORE, 0)
	if l.threads > 0 {
		var outer unix.Rlimit
		own, err := settleThreads()
		if err = errors.Join(err, unix.Getrlimit(unix.RLIMIT_NPROC, &outer)); err != nil {
			return nil, err
		}
		s.Limit(unix.RLIMIT_NPROC, min(uint64(l.threads+own), outer.Max))
	}
	return cgroupDir, nil
}

// settleThreads starts the threads that the guest will need, and counts all
// that it has, since RLIMIT_NPROC counts them with the command's.
func settleThreads() (int, error) {
	const needed = 5
	var locked sync.WaitGroup
	locked.Add(needed)
	for range needed {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
	threads, err := os.ReadDir("/proc/self/task")
	return len(threads), err
}
