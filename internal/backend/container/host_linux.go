package container

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
)

// outside is a container's cgroup. The guest can't say that it was itself killed for lack of memory.
type outside struct {
	group *cgroup.Observed
	id    string
	// served is the mounts of the guest, or of the process that serves gVisor its files, and own is this process's.
	served, own map[string]mounted
}

// observe returns nil if the container has no cgroup on this machine.
func observe(containerID string) *outside {
	if containerID == "" {
		return nil
	}
	for pid := range cgroup.Members(containerID) {
		o := &outside{group: cgroup.Observe(pid), id: containerID}
		o.group.Watch()
		return o
	}
	return nil
}

// mounted reports whether the container has the file that this process finds at the mount's source.
func (o *outside) mounted(m mount) bool {
	if o.own == nil {
		o.own = mountsOf("self")
		for pid := range cgroup.Members(o.id) {
			if o.served = mountsOf(pid); o.served[guestPath].origin != "" {
				break
			}
		}
	}
	for point := m.source; ; point = path.Dir(point) {
		if own, ok := o.own[point]; ok || point == "/" {
			return ok && path.Clean(o.served[m.target].origin) == path.Join(own.origin, strings.TrimPrefix(m.source, point))
		}
	}
}

func mountsOf(pid string) map[string]mounted {
	mountinfo, _ := os.ReadFile("/proc/" + pid + "/mountinfo")
	return parseMounts(string(mountinfo))
}

func (o *outside) applied() channel.Applied {
	return channel.Applied{Memory: o.group.Memory, Pids: int64(o.group.Pids), CPU: o.group.CPU}
}

func (o *outside) close() (ranOutOfMemory bool) {
	defer o.group.Close()
	ranOutOfMemory, _ = o.group.Hits()
	return ranOutOfMemory
}

func hostBootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func identify(info fs.FileInfo) channel.FileID {
	stat := info.Sys().(*syscall.Stat_t)
	return channel.FileID{Device: stat.Dev, Inode: stat.Ino}
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// misleadsOldRunsc reports whether a new network namespace has the file by which an old runsc knows the host's.
func misleadsOldRunsc() bool {
	cmd := exec.Command("/bin/sh", "-c", "test -e /proc/sys/net/core/rmem_default")
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return cmd.Run() == nil
}
