package guest

import (
	"errors"

	"golang.org/x/sys/unix"
)

// hiddenInProc tell of the host's kernel or keys. Many are guarded by their
// owner alone, and a sandbox that root starts has root's uid.
var hiddenInProc = []string{
	"cmdline", "bootconfig", "keys", "key-users", "kcore", "kmsg", "kpagecgroup", "kpagecount", "kpageflags",
	"pagetypeinfo", "slabinfo", "timer_list", "sched_debug", "vmallocinfo",
}

// addProc mounts /proc read-only, as root's uid alone could write /proc/sys.
func (r *root) addProc() error {
	proc, err := newFS("proc", inert|readOnly|unix.MOUNT_ATTR_NOEXEC)
	if err != nil {
		return err
	}
	r.measured = append(r.measured, proc)
	if err := r.attach(proc, "/proc", true); err != nil {
		return err
	}
	for _, name := range hiddenInProc {
		if err := unix.Faccessat(proc, name, unix.R_OK, 0); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
			continue
		}
		if err := r.device("/dev/null", "/proc/"+name); err != nil {
			return err
		}
	}
	return nil
}

// device binds read-only, which allows its use but not a change of the host's node.
func (r *root) device(source, at string) error {
	tree, err := cloneTree(unix.AT_FDCWD, source, readOnly|unix.MOUNT_ATTR_NOSUID)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return r.attach(tree, at, false)
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func (r *root) addDev() error {
	for _, path := range devices {
		if err := r.device(path, path); err != nil {
			return err
		}
	}
	pts, err := newFS("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode", "0666", "max", "256")
	if err != nil {
		return err
	}
	defer unix.Close(pts)
	return errors.Join(
		r.attach(pts, "/dev/pts", true),
		r.link("/dev/ptmx", "pts/ptmx"),
		r.link("/dev/fd", "/proc/self/fd"),
		r.link("/dev/stdin", "fd/0"),
		r.link("/dev/stdout", "fd/1"),
		r.link("/dev/stderr", "fd/2"),
	)
}
