//go:build linux

package main

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func errnoOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

var kernelSteps = map[string]step{
	"user-namespace": func([]string) error {
		cmd := exec.Command(os.Args[0])
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return cmd.Run()
	},
	// call makes a system call with arguments that can do nothing.
	"call": func(a []string) error { return errnoOf(unix.Syscall(uintptr(number(a[0])), 0, 0, 0)) },
	"type": func([]string) error {
		_, _ = unix.Setsid()
		_ = unix.IoctlSetInt(0, unix.TIOCSCTTY, 0)
		for _, c := range []byte("typed\n") {
			// The kernel ignores a request's high bits, and so must a filter.
			if err := errnoOf(unix.Syscall(unix.SYS_IOCTL, 0, 1<<32|unix.TIOCSTI, uintptr(unsafe.Pointer(&c)))); err != nil {
				return err
			}
		}
		return nil
	},
	"under-listener": underListener,
}

// underListener executes a program as an outer sandbox that listens to system calls would.
func underListener(argv []string) error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	allow := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(allow)))
	if errno != 0 {
		return errno
	}
	if _, err := unix.FcntlInt(listener, unix.F_SETFD, 0); err != nil {
		return err
	}
	return unix.Exec(argv[0], argv, os.Environ())
}
