package guest

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The command needs limits and filters that the guest must not have, and Go
// has no hook between fork and exec. A second start of this binary would cost
// milliseconds, so the child runs a prepared list of system calls instead.

type call struct {
	name string
	trap uintptr
	args [4]uintptr
}

// script is a list of calls, the last of which executes a program.
type script struct {
	calls  []call
	pinner runtime.Pinner
}

// add returns the call's place in the results.
func (s *script) add(name string, trap uintptr, args ...uintptr) int {
	c := call{name: name, trap: trap}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
	return len(s.calls) - 1
}

// address keeps *p where it is until the script has run.
func address[T any](s *script, p *T) uintptr {
	s.pinner.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

// callError is the call at which a script stopped.
type callError struct {
	name  string
	errno unix.Errno
}

func (e callError) Error() string { return fmt.Sprintf("%s: %v", e.name, e.errno) }

func (e callError) Unwrap() error { return e.errno }

// result is written by the child, in memory that it shares with its parent.
type result struct {
	value uintptr
	errno unix.Errno
}

// cloneArgs is struct clone_args.
type cloneArgs struct {
	flags, pidfd, childTID, parentTID, exitSignal, stack, stackSize, tls, setTID, setTIDSize, cgroup uint64
}

const signalSetSize = 8

// run forks, into the cgroup v2 folder if there is one, and returns once the
// child has executed its program. A descriptor that a call returned stays open
// here, since the two share their table until then.
func (s *script) run(cgroup *uintptr) (pid int, values []uintptr, err error) {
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
		clone = call{trap: unix.SYS_CLONE3, args: [4]uintptr{address(s, args), unsafe.Sizeof(*args)}}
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
		return 0, nil, callError{"fork", errno}
	}
	for i, r := range results {
		if r.errno != 0 {
			_, _ = unix.Wait4(int(child), nil, 0, nil)
			return 0, nil, callError{s.calls[i].name, r.errno}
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
