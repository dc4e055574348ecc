package guest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/view"
)

// root is the sandbox's file tree while it is built.
type root struct {
	fd       int
	inMemory map[uint64]bool // the mounts that are the sandbox's own tmpfs
	private  map[uint64]bool // the mounts where Unix sockets are the server's own, or granted
	toSeal   []int           // made read-only once all is in place
	measured []int           // /proc, then the scratch folders: what a watchdog reads
	// keepIn, if set, is a folder where stand-in files keep a name: one that has none can't be mounted again.
	keepIn string
	kept   int
}

func (g *guest) buildRoot() error {
	g.step = StepMount
	defer unix.Umask(unix.Umask(0))
	r, err := newRoot()
	if err != nil {
		return err
	}
	g.root = r
	if err := r.addProc(); err != nil {
		g.step = StepProc
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := r.addDev(); err != nil {
		return fmt.Errorf("make /dev: %w", err)
	}
	for _, e := range g.spec.Entries {
		if err := r.add(e, g.spec.ScratchSize); err != nil {
			return fmt.Errorf("mount %s: %w", e.Path, err)
		}
	}
	if err := r.enter(); err != nil {
		return fmt.Errorf("enter the root: %w", err)
	}
	return unix.Sethostname([]byte(view.Hostname))
}

func newRoot() (*root, error) {
	r := &root{inMemory: map[uint64]bool{}, private: map[uint64]bool{}}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("make mounts private: %w", err)
	}
	// Laid over the old root, the new one hides nothing from this process until the pivot.
	var err error
	if r.fd, err = r.tmpfs("mode", "0755"); err == nil {
		err = unix.MoveMount(r.fd, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return nil, fmt.Errorf("make the root: %w", err)
	}
	r.toSeal = append(r.toSeal, r.fd)
	return r, nil
}

func (r *root) tmpfs(options ...string) (int, error) {
	fd, err := newFS("tmpfs", inert, options...)
	if err != nil {
		return -1, err
	}
	id, err := mountID(fd)
	r.inMemory[id] = true
	return fd, err
}

func (r *root) add(e view.Entry, scratchSize int64) error {
	var tree int
	var err error
	switch {
	case e.Kind == view.Link:
		return r.link(e.Path, e.Data)
	case e.Kind == view.File && e.Private:
		return r.file(e.Path, e.Data, 0o400)
	case e.Kind == view.File:
		return r.file(e.Path, e.Data, 0o644)
	case e.Kind == view.Hide && !e.Dir:
		// Unreadable rather than empty, so that nothing commits or copies it as the real file.
		return r.file(e.Path, "", 0)
	case e.Kind == view.Hide:
		tree, err = r.tmpfs("mode", "0755")
		r.toSeal = append(r.toSeal, tree)
	case e.Kind == view.Scratch:
		scratchSize = cmp.Or(e.Size, scratchSize)
		// An inode takes about 1 KiB of memory that size does not count.
		tree, err = r.tmpfs("mode", "0700", "size", strconv.FormatInt(scratchSize, 10), "nr_inodes", strconv.FormatInt(scratchSize/4096+1024, 10))
		r.measured = append(r.measured, tree)
		if err == nil && e.NoExec {
			err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOEXEC})
		}
	case e.Writable:
		tree, err = cloneTree(unix.AT_FDCWD, e.Host(), inert)
		defer unix.Close(tree)
	default:
		tree, err = cloneTree(unix.AT_FDCWD, e.Host(), inert|readOnly)
		defer unix.Close(tree)
	}
	if err != nil {
		return err
	}
	if e.Private {
		id, err := mountID(tree)
		if err != nil {
			return err
		}
		r.private[id] = true
	}
	return r.attach(tree, e.Path, e.Dir)
}

func (r *root) link(at, target string) error {
	return r.create(at, func(parent int, name string) error { return unix.Symlinkat(target, parent, name) })
}

// file writes data in place where it can, and else lays it over the host's file.
func (r *root) file(at, data string, mode uint32) error {
	write := func(parent int, name string) error {
		fd, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
		if err != nil {
			return err
		}
		f := os.NewFile(uintptr(fd), at)
		_, err = f.WriteString(data)
		return errors.Join(err, f.Close())
	}
	if err := r.create(at, write); !errors.Is(err, unix.ENOENT) {
		return err
	}
	staged := ".staged"
	if r.keepIn != "" {
		r.kept++
		staged = r.keepIn + "/" + strconv.Itoa(r.kept)
	}
	if err := write(r.fd, staged); err != nil {
		return err
	}
	tree, err := cloneTree(r.fd, staged, inert|readOnly)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if r.keepIn != "" {
		return r.attach(tree, at, false)
	}
	return errors.Join(r.attach(tree, at, false), unix.Unlinkat(r.fd, staged, 0))
}

func (r *root) seal() error {
	for _, fd := range r.toSeal {
		if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return err
		}
	}
	return nil
}

// enter makes the tree read-only and the only one that this namespace has.
func (r *root) enter() error {
	defer closeAll(r.toSeal)
	if err := r.seal(); err != nil {
		return err
	}
	if err := unix.Fchdir(r.fd); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Chdir("/")
}
