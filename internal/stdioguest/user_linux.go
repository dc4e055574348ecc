package stdioguest

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/forkexec"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

// mapsUser is true where only uid 0 can use the grants, and the command must be another.
func (g *guest) mapsUser() bool { return g.spec.User != 0 && os.Getuid() == 0 }

// mapUser gives the command a user namespace that shows uid and gid 0 as user, and then forbids it any other.
func mapUser(s *forkexec.Script, user int) error {
	// A script can't pass results on, but a file gets the lowest free
	// descriptor, and the guest opens nothing else until the command runs.
	lowest, err := unix.Dup(0)
	if err != nil {
		return err
	}
	unix.Close(lowest)
	s.Add("make a user namespace", unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
	write := func(name, content string) {
		path, data, cwd := []byte("/proc/self/"+name+"\x00"), []byte(content), unix.AT_FDCWD
		s.Add("open "+name, unix.SYS_OPENAT, uintptr(cwd), forkexec.Address(s, &path[0]), unix.O_WRONLY|unix.O_CLOEXEC)
		s.Add("write "+name, unix.SYS_WRITE, uintptr(lowest), forkexec.Address(s, &data[0]), uintptr(len(data)))
		s.Add("close "+name, unix.SYS_CLOSE, uintptr(lowest))
	}
	if _, err := os.Stat("/proc/self/setgroups"); err == nil {
		write("setgroups", "deny")
	}
	write("uid_map", fmt.Sprint(user, " 0 1"))
	write("gid_map", fmt.Sprint(user, " 0 1"))
	s.Add(loadFilter, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, forkexec.Address(s, seccomp.Base().Program()))
	return nil
}

// endMapping gives up what mapUser needed: CAP_SETFCAP, and the lack of a filter.
func endMapping() error {
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(none)), 0)
	if errno != 0 && errno != unix.ENOTSUP { // a build with cgo can't reach all of its threads
		return fmt.Errorf("drop the capabilities: %w", errno)
	}
	return filterSelf()
}
