package guest

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/view"
)

// MinLandlock is the oldest Landlock ABI that will do (Linux 5.19). The first
// forbids moving a file between folders.
const MinLandlock = 2

// LandlockABI is 0 where Landlock is missing or switched off.
func LandlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

const (
	reading  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_EXECUTE
	onFile   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	onDevice = onFile | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	inFolder = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
)

// LandlockRules repeats the view as a second barrier, which also covers what
// mounts can't: a named pipe on a read-only mount, and the guest's own descriptors.
func LandlockRules(entries []view.Entry) (int, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	abi := LandlockABI()
	if abi >= 3 {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= 5 {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return -1, errno
	}
	allowFD := func(fd int, access uint64) error {
		rule := unix.LandlockPathBeneathAttr{Allowed_access: access & attr.Handled_access_fs, Parent_fd: int32(fd)}
		if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
			return errno
		}
		return nil
	}

	access := map[string]uint64{"/": reading, "/dev/pts": onDevice}
	for _, path := range devices {
		access[path] = onDevice
	}
	for _, e := range entries {
		if e.Writable && e.Dir {
			access[e.Path] = inFolder
		} else if e.Writable {
			access[e.Path] = onFile
		}
	}
	for path, rights := range access {
		fd, err := openExactly(unix.AT_FDCWD, path)
		if err == nil {
			err = allowFD(fd, rights)
			unix.Close(fd)
		}
		if err != nil {
			return -1, err
		}
	}
	// A terminal may be opened again as /dev/stdout. A pipe needs no rule.
	for fd := range 3 {
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			if err := allowFD(fd, onDevice); err != nil {
				return -1, err
			}
		}
	}
	return int(ruleset), nil
}
