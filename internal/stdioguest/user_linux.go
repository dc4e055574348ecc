package stdioguest

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/forkexec"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

// mapsUser is true under runsc alone, where only uid 0 can use the grants, if the command must be another.
func (g *guest) mapsUser() bool { return g.spec.User != 0 && os.Getuid() == 0 }

// mapUser gives the command a user namespace that shows uid and gid 0 as user, and then forbids it any other.
func mapUser(s *forkexec.Script, user int) {
	s.Add("make a user namespace", unix.SYS_UNSHARE, unix.CLONE_NEWUSER|unix.CLONE_FILES)
	write := func(name, content string) {
		// A script can't pass results on, so the lowest descriptor is freed for the file.
		path, data, cwd := []byte("/proc/self/"+name+"\x00"), []byte(content), unix.AT_FDCWD
		s.Add("take a descriptor", unix.SYS_DUP3, 0, 3)
		s.Add("free it", unix.SYS_CLOSE, 3)
		s.Add("open "+name, unix.SYS_OPENAT, uintptr(cwd), forkexec.Address(s, &path[0]), unix.O_WRONLY|unix.O_CLOEXEC)
		s.Add("write "+name, unix.SYS_WRITE, 3, forkexec.Address(s, &data[0]), uintptr(len(data)))
	}
	if _, err := os.Stat("/proc/self/setgroups"); err == nil {
		write("setgroups", "deny")
	}
	write("uid_map", fmt.Sprint(user, " 0 1"))
	write("gid_map", fmt.Sprint(user, " 0 1"))
	s.Add(loadFilter, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, forkexec.Address(s, seccomp.Base().Program()))
}
