package wasi

import (
	"io/fs"
	"strings"

	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	wazero "github.com/tetratelabs/wazero/sys"
	"golang.org/x/sys/unix"
)

// jail is a folder as a module's whole file system. wazero's own follows
// symlinks out of it. What may be read or written inside is the kernel's to say.
type jail struct {
	sys.UnimplementedFS // WASI has no chmod
	root                int
	open                sys.FS // by place.path
}

// WASI has no modes either, so the user's umask decides, as for a native program.
const fileMode, dirMode = 0o666, 0o777

func openJail(dir string) (*jail, error) {
	root, err := openDir(unix.AT_FDCWD, dir)
	return &jail{root: root, open: sysfs.DirFS("/proc/self/fd")}, err
}

// file keeps its place open, since wazero opens it again by path to rewind or to change flags.
type file struct {
	sys.PollableFile
	place *place
}

func (f *file) Close() sys.Errno {
	if f.place != nil {
		f.place.close()
		f.place = nil
	}
	return f.PollableFile.Close()
}

func (j *jail) OpenFile(path string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	const exclusive = sys.O_CREAT | sys.O_EXCL
	p, errno := j.walk(path, flag&sys.O_NOFOLLOW == 0 && flag&exclusive != exclusive)
	if errno != 0 {
		return nil, errno
	}
	f, errno := j.open.OpenFile(p.path(), flag|sys.O_NOFOLLOW, fileMode)
	if errno != 0 {
		p.close()
		return nil, errno
	}
	return &file{f.(sys.PollableFile), &p}, 0
}

func (j *jail) at(path string, followLast bool, do func(place) sys.Errno) sys.Errno {
	p, errno := j.walk(path, followLast)
	if errno != 0 {
		return errno
	}
	defer p.close()
	return do(p)
}

// entry is for calls that make or remove the name itself. A final slash only asks that it be a folder.
func (j *jail) entry(path string, do func(path string) sys.Errno) sys.Errno {
	name := strings.TrimRight(path, "/")
	return j.at(name, false, func(p place) sys.Errno {
		if name != path {
			if stat, errno := j.open.Lstat(p.path()); errno == 0 && !stat.Mode.IsDir() {
				return sys.ENOTDIR
			}
		}
		return do(p.path())
	})
}

func (j *jail) pair(from, to string, do func(from, to string) sys.Errno) sys.Errno {
	return j.entry(from, func(from string) sys.Errno {
		return j.entry(to, func(to string) sys.Errno { return do(from, to) })
	})
}

func (j *jail) stat(path string, followLast bool) (stat wazero.Stat_t, errno sys.Errno) {
	errno = j.at(path, followLast, func(p place) (errno sys.Errno) {
		stat, errno = j.open.Lstat(p.path())
		return errno
	})
	return stat, errno
}

func (j *jail) Stat(path string) (wazero.Stat_t, sys.Errno) { return j.stat(path, true) }

func (j *jail) Lstat(path string) (wazero.Stat_t, sys.Errno) { return j.stat(path, false) }

func (j *jail) Readlink(path string) (target string, errno sys.Errno) {
	errno = j.at(path, false, func(p place) (errno sys.Errno) {
		target, errno = j.open.Readlink(p.path())
		return errno
	})
	return target, errno
}

func (j *jail) Mkdir(path string, _ fs.FileMode) sys.Errno {
	return j.entry(path, func(path string) sys.Errno { return j.open.Mkdir(path, dirMode) })
}

func (j *jail) Symlink(target, path string) sys.Errno {
	return j.entry(path, func(path string) sys.Errno { return j.open.Symlink(target, path) })
}

func (j *jail) Rmdir(path string) sys.Errno { return j.entry(path, j.open.Rmdir) }

func (j *jail) Unlink(path string) sys.Errno { return j.entry(path, j.open.Unlink) }

func (j *jail) Rename(from, to string) sys.Errno { return j.pair(from, to, j.open.Rename) }

func (j *jail) Link(from, to string) sys.Errno { return j.pair(from, to, j.open.Link) }

func (j *jail) Utimens(path string, accessed, modified int64) sys.Errno {
	times := []unix.Timespec{timespec(accessed), timespec(modified)}
	return j.at(path, true, func(p place) sys.Errno {
		return sys.UnwrapOSError(unix.UtimesNanoAt(p.dir, p.name, times, unix.AT_SYMLINK_NOFOLLOW))
	})
}

func timespec(nanos int64) unix.Timespec {
	if nanos == sys.UTIME_OMIT {
		return unix.Timespec{Nsec: unix.UTIME_OMIT}
	}
	return unix.NsecToTimespec(nanos)
}
