package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// newestCall is the last system call that these filters were reviewed against.
// Later ones, and x32's, answer as on an older kernel.
const newestCall = unix.SYS_FILE_SETATTR

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// Base holds for the guest and everything that it starts.
func Base() Filter {
	thisArchOnly := slices.Concat(load(archOffset), Filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}}, fail(unix.ENOSYS))
	return slices.Concat(thisArchOnly, program(
		ifAbove(newestCall, fail(unix.ENOSYS)),
		// io_uring would make the calls below without passing this filter.
		ifOneOf([]uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}, fail(unix.ENOSYS)),
		ifOneOf(append([]uint32{
			unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_MOUNT, unix.SYS_UMOUNT2,
			unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
			unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, // the user's keyrings have no namespace
			unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
			unix.SYS_FANOTIFY_INIT, unix.SYS_SYSLOG, unix.SYS_ACCT, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD,
			unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD,
			unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_VHANGUP,
		}, archDenied...), fail(unix.EPERM)),
		ifEqual(unix.SYS_CLONE, arg(0), ifAnyBit(namespaces, fail(unix.EPERM)), allow()),
		// These type into a terminal, or change what reads from it.
		ifEqual(unix.SYS_IOCTL, arg(1), ifOneOf([]uint32{unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD}, fail(unix.EPERM)), allow()),
	))
}

// NoStop keeps a server from sending SIGSTOP. gVisor would deliver it to PID 1,
// and a stopped guest would not end with its channel.
func NoStop() Filter {
	stops := slices.Concat(ifEqual(uint32(unix.SIGSTOP), fail(unix.EPERM)), allow())
	return program(
		ifOneOf([]uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL}, slices.Concat(arg(1), stops)),
		ifOneOf([]uint32{unix.SYS_TGKILL, unix.SYS_RT_TGSIGQUEUEINFO}, slices.Concat(arg(2), stops)),
		ifEqual(unix.SYS_FCNTL, arg(1), ifEqual(unix.F_SETSIG, arg(2), stops), allow()),
		ifEqual(unix.SYS_CLONE, arg(0), mask(0xff), stops), // the signal that a parent gets
	)
}

// UnixSockets says how a server is kept from the host's Unix sockets.
type UnixSockets int

// The ways.
const (
	Denied  UnixSockets = iota // it can make none but connected pairs
	Checked                    // the guest connects for it, to its own only
	Granted                    // it may use all that it can see
)

// Policy is what differs between servers.
type Policy struct {
	Subprocess  bool
	UnixSockets UnixSockets
	// Notify hands each connect to the guest. Checked needs it.
	Notify bool
	// SetID holds the mode bits that no file may be given.
	SetID uint32
}

// Server is laid over Base for the server alone.
func Server(p Policy) Filter {
	rules := []Filter{
		// Their arguments are in memory, where a filter can't look. Callers fall back on clone and openat.
		ifOneOf([]uint32{unix.SYS_CLONE3, unix.SYS_OPENAT2}, fail(unix.ENOSYS)),
		ifOneOf([]uint32{unix.SYS_PROCESS_VM_READV, unix.SYS_PIDFD_GETFD}, fail(unix.EPERM)),
		sockets(p.UnixSockets),
		noSetID(p.SetID),
	}
	if p.Notify {
		rules = append(rules,
			ifEqual(unix.SYS_CONNECT, verdict(unix.SECCOMP_RET_USER_NOTIF)),
			// A process that hid its memory from the guest could connect to nothing.
			ifEqual(unix.SYS_PRCTL, arg(0), ifEqual(unix.PR_SET_DUMPABLE, fail(0)), allow()))
	}
	if !p.Subprocess {
		rules = append(rules,
			ifOneOf(archForks, fail(unix.EPERM)),
			ifEqual(unix.SYS_CLONE, arg(0), ifAnyBit(unix.CLONE_THREAD, allow()), fail(unix.EPERM)))
	}
	return program(rules...)
}

// sockets leaves the families that a network namespace contains. vsock, for one, it does not.
func sockets(mode UnixSockets) Filter {
	// A datagram socket can send to any path without connecting.
	pairs := slices.Concat(arg(1), mask(0xf), ifOneOf([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow()), fail(unix.EACCES))
	local := pairs
	switch mode {
	case Denied:
		local = fail(unix.EACCES)
	case Granted:
		pairs, local = allow(), allow()
	}
	ip := slices.Concat(arg(2), ifOneOf([]uint32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, allow()), fail(unix.EPROTONOSUPPORT))
	return slices.Concat(
		ifEqual(unix.SYS_SOCKET, arg(0),
			ifEqual(unix.AF_UNIX, local),
			ifOneOf([]uint32{unix.AF_INET, unix.AF_INET6}, ip),
			ifEqual(unix.AF_NETLINK, arg(2), ifEqual(unix.NETLINK_ROUTE, allow()), fail(unix.EPROTONOSUPPORT)),
			fail(unix.EAFNOSUPPORT)),
		ifEqual(unix.SYS_SOCKETPAIR, arg(0), ifEqual(unix.AF_UNIX, pairs), fail(unix.EAFNOSUPPORT)),
	)
}

// noSetID keeps a server from leaving a program in a write grant that runs as the user for anyone.
func noSetID(bits uint32) (f Filter) {
	for i, calls := range [][]uint32{
		1: append([]uint32{unix.SYS_FCHMOD}, archModeSecond...),
		2: append([]uint32{unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_MKNODAT}, archModeThird...),
		3: {unix.SYS_OPENAT},
	} {
		f = append(f, ifOneOf(calls, slices.Concat(arg(uint32(i)), ifAnyBit(bits, fail(unix.EPERM)), allow()))...)
	}
	return f
}
