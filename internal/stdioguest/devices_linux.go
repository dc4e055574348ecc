package stdioguest

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// checkDevices refuses a device of the host's. An engine's settings or a
// cluster's plugin can add one to every container, and no flag takes it back.
func checkDevices() error {
	if underGVisor() {
		return nil // its devices are its own
	}
	return filepath.WalkDir("/dev", func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		switch {
		case path == "/dev/shm": // it may hold a grant
			return fs.SkipDir
		case unix.Lstat(path, &stat) != nil: // an entry's type would not show what is mounted on it
		case stat.Mode&unix.S_IFMT == unix.S_IFBLK, stat.Mode&unix.S_IFMT == unix.S_IFCHR && !isStandard(stat.Rdev):
			return fmt.Errorf("the runtime gave it the device %s, which nothing grants; take that out of its settings, such as devices in containers.conf", path)
		}
		return nil
	})
}

// isStandard knows the devices that the OCI runtime specification gives every
// container: null, zero, full, random, urandom, tty and ptmx.
func isStandard(device uint64) bool {
	return slices.Contains([][2]uint32{{1, 3}, {1, 5}, {1, 7}, {1, 8}, {1, 9}, {5, 0}, {5, 2}}, [2]uint32{unix.Major(device), unix.Minor(device)})
}
