package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

// A socket file can be connected to even on a read-only mount, and Landlock
// can't tell a grant below /tmp from /tmp. So the guest makes each connect
// itself, with its own copies of the socket and the address: nothing that the
// server changes after the check has any effect.

const (
	// maxConnecting bounds the threads that a server can make the guest hold.
	maxConnecting = 256
	maxAddress    = 128 // sizeof(struct sockaddr_storage)
)

func (g *guest) connectOnBehalf(listener seccomp.Listener) {
	answer := func(n *seccomp.Notification, err error) {
		errno, ok := errors.AsType[unix.Errno](err)
		if err != nil && !ok {
			errno = unix.EACCES
		}
		listener.Answer(n, errno)
	}
	slots := make(chan struct{}, maxConnecting)
	for {
		n, err := listener.Next()
		if err != nil {
			unix.Close(int(listener)) // from here on, every connect fails
			return
		}
		select {
		case slots <- struct{}{}:
			go func() {
				answer(n, g.connect(listener, n))
				<-slots
			}()
		default:
			answer(n, unix.EAGAIN)
		}
	}
}

func polled(fd int) int16 {
	fds := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(fds, 0)
	return fds[0].Revents
}

func (g *guest) connect(listener seccomp.Listener, n *seccomp.Notification) error {
	tid, size := int(n.TID), int(int32(n.Args[2]))
	if size < 2 || size > maxAddress {
		return unix.EINVAL
	}
	socket, err := borrow(tid, int(int32(n.Args[0])))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	address := make([]byte, size)
	local := []unix.Iovec{{Base: &address[0], Len: uint64(size)}}
	if got, err := unix.ProcessVMReadv(tid, local, []unix.RemoteIovec{{Base: uintptr(n.Args[1]), Len: size}}, 0); err != nil || got != size {
		return unix.EFAULT
	}
	if err := listener.Valid(n); err != nil {
		return err // tid may name another thread by now
	}

	family := binary.NativeEndian.Uint16(address)
	if path, _, _ := bytes.Cut(address[2:], []byte{0}); family == unix.AF_UNIX && len(path) > 0 {
		file, err := g.socketFile(tid, string(path))
		if err != nil {
			return err
		}
		defer unix.Close(file)
		address = append(address[:2], "/proc/self/fd/"+strconv.Itoa(file)...)
	}
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	if errno == 0 {
		return nil
	}
	// On loopback a refusal has arrived by now, even if the socket doesn't block.
	if family == unix.AF_INET && size >= 8 && address[4] == 127 &&
		(errno == unix.ECONNREFUSED || errno == unix.EINPROGRESS && polled(socket)&unix.POLLERR != 0) {
		dst := netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), binary.BigEndian.Uint16(address[2:]))
		g.refusals.Report(dst, func(f channel.Frame) error { return g.gateway.Send(f) })
	}
	return errno
}

// socketFile opens the file that the thread means by path, if it may connect to that.
func (g *guest) socketFile(tid int, path string) (int, error) {
	thread := "/proc/" + strconv.Itoa(tid) + "/"
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		path = thread + rest
	} else if path[0] != '/' {
		path = thread + "cwd/" + path
	}
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if id, err := mountID(file); err != nil || !g.root.private[id] && !g.spec.UnixSockets {
		unix.Close(file)
		return -1, unix.EACCES
	}
	return file, nil
}

// borrow copies one of a thread's descriptors.
func borrow(tid, fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(tid, unix.PIDFD_THREAD)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.9, only a whole process has a pidfd
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
		_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
		number, _, _ := strings.Cut(rest, "\n")
		process, _ := strconv.Atoi(number)
		pidfd, err = unix.PidfdOpen(process, 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}
