package forkexec

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

type call struct {
	name string
	trap uintptr
	args [4]uintptr
}

// Script is a list of calls, the last of which executes a program.
type Script struct {
	// SameSession gives the program only a process group of its own. The caller's session must have no terminal.
	SameSession bool

	calls  []call
	pinner runtime.Pinner
}

// Add returns the call's place in the results.
func (s *Script) Add(name string, trap uintptr, args ...uintptr) int {
	c := call{name: name, trap: trap}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
	return len(s.calls) - 1
}

// Address keeps *p where it is until the script has run.
func Address[T any](s *Script, p *T) uintptr {
	s.pinner.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

// Execute names the call that Exec adds.
const Execute = "execute"

// Exec adds the calls that end a script: they run a program in dir, in a session of its own.
func (s *Script) Exec(path, dir string, args, env []string) error {
	cPath, pathErr := syscall.BytePtrFromString(path)
	cDir, dirErr := syscall.BytePtrFromString(dir)
	cArgs, argsErr := syscall.SlicePtrFromStrings(args)
	cEnv, envErr := syscall.SlicePtrFromStrings(env)
	if err := errors.Join(pathErr, dirErr, argsErr, envErr); err != nil {
		s.pinner.Unpin()
		return err
	}
	if s.SameSession {
		s.Add("start a process group", unix.SYS_SETPGID, 0, 0)
	} else {
		s.Add("start a session", unix.SYS_SETSID)
	}
	s.Add("enter "+dir, unix.SYS_CHDIR, Address(s, cDir))
	// Nothing can signal the child yet: its namespace holds only the guest, and its group is its own.
	s.Add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, Address(s, new(uint64)), 0, signalSetSize)
	s.Add(Execute, unix.SYS_EXECVE, Address(s, cPath), Address(s, &cArgs[0]), Address(s, &cEnv[0]))
	return nil
}

// Limit adds a call that sets both values of a resource limit.
func (s *Script) Limit(resource uintptr, n uint64) {
	s.Add("set a limit", unix.SYS_PRLIMIT64, 0, resource, Address(s, &unix.Rlimit{Cur: n, Max: n}), 0)
}

// CallError is the call at which a script stopped.
type CallError struct {
	Name  string
	Errno unix.Errno
}

func (e CallError) Error() string { return fmt.Sprintf("%s: %v", e.Name, e.Errno) }

func (e CallError) Unwrap() error { return e.Errno }

// result is written by the child, in memory that it shares with its parent.
type result struct {
	value uintptr
	errno unix.Errno
}

// cloneArgs is struct clone_args.
type cloneArgs struct {
	flags      uint64
	_          [3]uint64
	exitSignal uint64
	_          [5]uint64
	cgroup     uint64
}

const signalSetSize = 8

// Run forks, into the cgroup v2 folder if there is one, and returns once the
// child has executed its program. A descriptor that a call returned stays open
// here, since the two share their table until then.
func (s *Script) Run(cgroup *uintptr) (pid int, values []uintptr, err error) {
	defer s.pinner.Unpin()
	shared, err := unix.Mmap(-1, 0, len(s.calls)*int(unsafe.Sizeof(result{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = unix.Munmap(shared) }()
	results := unsafe.Slice((*result)(unsafe.Pointer(&shared[0])), len(s.calls))

	// clone3 only where it is needed: an outer sandbox may not offer it.
	const flags = unix.CLONE_VFORK | unix.CLONE_FILES
	clone := call{trap: unix.SYS_CLONE, args: [4]uintptr{flags | uintptr(unix.SIGCHLD)}}
	if cgroup != nil {
		args := &cloneArgs{flags: flags | unix.CLONE_INTO_CGROUP, exitSignal: uint64(unix.SIGCHLD), cgroup: uint64(*cgroup)}
		clone = call{trap: unix.SYS_CLONE3, args: [4]uintptr{Address(s, args), unsafe.Sizeof(*args)}}
	}

	// No handler of Go's may run in the child, where the runtime's other threads don't exist.
	all, before := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return 0, nil, err
	}
	child, errno := forkAndCall(&clone, s.calls, results)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil); err != nil {
		return 0, nil, err
	}
	if errno != 0 {
		return 0, nil, CallError{"fork", errno}
	}
	for i, r := range results {
		if r.errno != 0 {
			_, _ = unix.Wait4(int(child), nil, 0, nil)
			return 0, nil, CallError{s.calls[i].name, r.errno}
		}
		values = append(values, r.value)
	}
	return int(child), values, nil
}

// forkAndCall must not grow the stack, allocate or write a pointer.
//
//go:nosplit
//go:norace
//go:noinline
func forkAndCall(clone *call, calls []call, results []result) (uintptr, unix.Errno) {
	pid, _, errno := syscall.RawSyscall6(clone.trap, clone.args[0], clone.args[1], 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := 0; i < len(calls) && i < len(results) && errno == 0; i++ {
		c := &calls[i]
		results[i].value, _, errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], 0, 0)
		results[i].errno = errno
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
	}
}
