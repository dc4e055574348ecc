package seccomp

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener is the descriptor on which a filter's notifications arrive.
type Listener int

// Notification is struct seccomp_notif: a call that waits for its answer.
type Notification struct {
	id   uint64
	TID  uint32
	_    [5]uint32 // flags, the call's number, the architecture, the instruction pointer
	Args [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func ioctl[T any](l Listener, request uintptr, arg *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(unsafe.Pointer(arg))); errno != 0 {
		return errno
	}
	return nil
}

// Next waits for a call, and fails once no process has the filter.
func (l Listener) Next() (*Notification, error) {
	for {
		n := new(Notification)
		err := ioctl(l, unix.SECCOMP_IOCTL_NOTIF_RECV, n)
		if !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
			return n, err
		}
		fds := []unix.PollFd{{Fd: int32(l)}}
		if _, _ = unix.Poll(fds, 0); fds[0].Revents&unix.POLLHUP != 0 {
			return n, err
		}
	}
}

// Valid fails if the call no longer waits, when its TID may name another thread.
func (l Listener) Valid(n *Notification) error {
	return ioctl(l, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &n.id)
}

// Answer ends the call with errno, or with success for 0. The caller may have died, and that is no fault.
func (l Listener) Answer(n *Notification, errno unix.Errno) {
	_ = ioctl(l, unix.SECCOMP_IOCTL_NOTIF_SEND, &response{id: n.id, errno: -int32(errno)})
}

// Continue lets the kernel make the call. Its arguments may have changed since
// they were read, so no restriction can rest on this.
func (l Listener) Continue(n *Notification) {
	_ = ioctl(l, unix.SECCOMP_IOCTL_NOTIF_SEND, &response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// Replace makes the caller's descriptor theirs a copy of ours. flags is O_CLOEXEC or 0.
func (l Listener) Replace(n *Notification, theirs, ours, flags int) error {
	return ioctl(l, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &struct {
		id                        uint64
		how, from, to, closeFlags uint32
	}{n.id, unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(ours), uint32(theirs), uint32(flags)})
}
