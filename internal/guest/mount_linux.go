package guest

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// Mounts are made through descriptors, and no path is followed through a
// symlink, so a change on the host after the plan can't redirect one.

const (
	inert    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = unix.MOUNT_ATTR_RDONLY
)

func openExactly(dir int, name string) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// newFS returns a detached mount of a new file system. Options come in pairs.
func newFS(kind string, attributes int, options ...string) (int, error) {
	fs, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fs)
	for ; len(options) > 0; options = options[2:] {
		if err := unix.FsconfigSetString(fs, options[0], options[1]); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return -1, err
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, attributes)
}

// cloneTree returns a detached copy of what is at name, with the mounts below it.
func cloneTree(dir int, name string, attributes uint64) (int, error) {
	source, err := openExactly(dir, name)
	if err != nil {
		return -1, err
	}
	defer unix.Close(source)
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err != nil {
		return -1, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

// attach mounts a detached tree at a path of the new root.
func (r *root) attach(tree int, at string, dir bool) error {
	target, err := r.reach(at, dir)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// reach opens a path of the new root, and makes it if it is missing.
func (r *root) reach(at string, dir bool) (int, error) {
	relative := "./" + strings.TrimPrefix(at, "/")
	fd, err := openExactly(r.fd, relative)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	err = r.create(at, func(parent int, name string) error {
		if dir {
			return unix.Mkdirat(parent, name, 0o755)
		}
		return unix.Mknodat(parent, name, unix.S_IFREG, 0)
	})
	if err != nil {
		return -1, err
	}
	return openExactly(r.fd, relative)
}

// create adds a name to one of the sandbox's own file systems, and never to the host's.
func (r *root) create(at string, add func(parent int, name string) error) error {
	parent, err := r.reach(path.Dir(at), true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	id, err := mountID(parent)
	if err != nil {
		return err
	}
	if !r.inMemory[id] {
		return unix.ENOENT
	}
	return add(parent, path.Base(at))
}

func mountID(fd int) (uint64, error) {
	var stat unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id, err
}
