package quick

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	small     = 4096 // what a pipe takes in one piece
	maxStreak = 8
)

// Reader reads a pipe or socket that the runtime polls, and any other file as usual.
func Reader(f *os.File) io.Reader {
	raw, err := f.SyscallConn()
	if err != nil || f.SetReadDeadline(time.Time{}) != nil {
		return f
	}
	r := &reader{file: f, raw: raw}
	r.attempt = r.readInto
	return r
}

type reader struct {
	file   *os.File
	raw    syscall.RawConn
	streak int // reads in a row that found data waiting

	// One read's arguments and results lie here, so that it allocates nothing.
	attempt func(fd uintptr) bool
	into    []byte
	n       uintptr
	errno   unix.Errno
}

func (r *reader) Read(p []byte) (int, error) {
	// A stream that never pauses needs the monitor awake, or it would starve the others.
	if r.streak < maxStreak {
		r.into = p
		if err := r.raw.Read(r.attempt); err == nil && r.errno == 0 && r.n > 0 {
			return int(r.n), nil
		}
	}
	r.streak = 0
	return r.file.Read(p)
}

func (r *reader) readInto(fd uintptr) (done bool) {
	r.n, _, r.errno = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(unsafe.SliceData(r.into))), uintptr(len(r.into)))
	if r.streak++; r.errno == unix.EAGAIN {
		r.streak = -1
	}
	return r.errno != unix.EAGAIN
}

// TryWrite writes as much of a small message as a pipe or socket takes at
// once, even if it is a blocking one. That may be nothing, for any reason.
func TryWrite(f *os.File, p []byte) (written int) {
	raw, err := f.SyscallConn()
	if err != nil || len(p) == 0 || len(p) > small {
		return 0
	}
	_ = raw.Write(func(fd uintptr) bool {
		const here = ^uintptr(0)
		vector := unix.Iovec{Base: &p[0], Len: uint64(len(p))}
		if n, _, errno := unix.RawSyscall6(unix.SYS_PWRITEV2, fd, uintptr(unsafe.Pointer(&vector)), 1, here, 0, unix.RWF_NOWAIT); errno == 0 {
			written = int(n)
		}
		return true
	})
	return written
}
