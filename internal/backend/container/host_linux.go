package container

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
)

// outside is a container's cgroup. The guest can't say that it was itself killed for lack of memory.
type outside struct{ group *cgroup.Observed }

// observe returns nil if the container has no cgroup on this machine.
func observe(containerID string) *outside {
	if containerID == "" {
		return nil
	}
	pid := cgroup.Member(containerID)
	if pid == "" {
		return nil
	}
	o := &outside{cgroup.Observe(pid)}
	o.group.Watch()
	return o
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
	return channel.FileID{Device: stat.Dev, Inode: stat.Ino, Changed: stat.Ctim.Nano()}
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
