package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Policy writes the machine policy, and returns its path. The first call gives
// the test's mount namespace an /etc of its own, in memory.
func (n *Net) Policy(yaml string) string {
	n.t.Helper()
	if !n.ownEtc {
		Must(n.t, replaceEtc())
		n.ownEtc = true
	}
	const file = "/etc/bulkhead/policy.yaml"
	Must(n.t, os.RemoveAll(filepath.Dir(file)))
	WriteFile(n.t, file, yaml)
	Must(n.t, os.Chmod(filepath.Dir(file), 0o755)) // whatever the umask
	Must(n.t, os.Chmod(file, 0o644))
	return file
}

// replaceEtc shows all of the machine's /etc but its policy. An overlay would lose the mounts on single files.
func replaceEtc() error {
	old, err := os.Open("/etc")
	if err != nil {
		return err
	}
	defer old.Close()
	entries, err := old.ReadDir(-1)
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "/etc", "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, e := range entries {
		if e.Name() == "bulkhead" {
			continue
		}
		if err := showAgain(fmt.Sprintf("/proc/self/fd/%d/%s", old.Fd(), e.Name()), "/etc/"+e.Name(), e.Type()); err != nil {
			return fmt.Errorf("/etc/%s: %w", e.Name(), err)
		}
	}
	return nil
}

func showAgain(from, to string, kind fs.FileMode) (err error) {
	switch kind {
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case fs.ModeDir:
		err = os.Mkdir(to, 0o755)
	default:
		err = os.WriteFile(to, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "")
}
