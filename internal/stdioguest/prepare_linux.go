package stdioguest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/seccomp"
	"github.com/bulkhead/bulkhead/internal/view"
)

// underGVisor goes by RssAnon, which only gVisor's kernel lacks.
var underGVisor = sync.OnceValue(func() bool {
	status, err := os.ReadFile("/proc/self/status")
	return err == nil && !bytes.Contains(status, []byte("RssAnon:"))
})

// confineSelf doesn't take the runtime's word that it has dropped the privileges.
func (g *guest) confineSelf() error {
	var held [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]); err != nil {
		return fmt.Errorf("read the capabilities: %w", err)
	}
	if g.mapsUser() {
		held[0].Permitted &^= 1 << unix.CAP_SETFCAP
	}
	if held[0].Permitted|held[1].Permitted != 0 {
		return errors.New("the runtime left the sandbox some capabilities")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no_new_privs: %w", err)
	}
	if g.mapsUser() {
		return nil // the filter forbids that, so both load it afterwards
	}
	return filterSelf()
}

func filterSelf() error {
	// TSYNC gives every thread the filter, or else returns the one that it couldn't.
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(seccomp.Base().Program())))
	if errno != 0 || thread != 0 {
		return fmt.Errorf("load the seccomp filter: %w", errno)
	}
	return nil
}

// eraseEnvironment blanks what the engine gave the guest, such as a proxy's
// password from its client's settings: gVisor lets any process read it in /proc.
func eraseEnvironment() {
	environment, _ := os.ReadFile("/proc/self/environ")
	// The kernel puts it right after the arguments, which os.Args points into.
	last := os.Args[len(os.Args)-1]
	original := unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(last)), len(last)+1)), len(environment))
	if bytes.Equal(original, environment) {
		clear(original)
	}
}

// writeFiles makes the files that must not pass through the runtime's command line.
func writeFiles(entries []view.Entry) error {
	for _, e := range entries {
		if e.Kind == view.File {
			if err := os.WriteFile(e.Path, []byte(e.Data), map[bool]os.FileMode{false: 0o444, true: 0o400}[e.Private]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *guest) facts() channel.Facts {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	facts := channel.Facts{
		BootID: strings.TrimSpace(string(boot)), Mounts: string(mounts), Files: make([]channel.FileID, len(g.spec.Entries)),
		Applied: channel.Applied{Memory: g.group.Memory, Pids: int64(g.group.Pids), CPU: g.group.CPU},
	}
	for i, e := range g.spec.Entries {
		var stat unix.Stat_t
		if unix.Stat(e.Path, &stat) == nil {
			facts.Files[i] = channel.FileID{Device: stat.Dev, Inode: stat.Ino}
		}
	}
	return facts
}
