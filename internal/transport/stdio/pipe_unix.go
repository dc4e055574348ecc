//go:build unix

package stdio

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/quick"
)

// polledStdin has the runtime's poller read standard input, as it does the
// servers' pipes. A thread that blocks in read beside the poller costs a large
// message many milliseconds.
func polledStdin() (in *os.File, restore func()) {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return os.Stdin, func() {}
	}
	// The mode is shared with any stream that is the same socket.
	for _, other := range []*os.File{os.Stdout, os.Stderr} {
		if theirs, err := other.Stat(); err == nil && os.SameFile(info, theirs) {
			return os.Stdin, func() {}
		}
	}
	flags, err := unix.FcntlInt(0, unix.F_GETFL, 0)
	if err != nil || flags&unix.O_NONBLOCK != 0 {
		return os.Stdin, func() {}
	}
	fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return os.Stdin, func() {}
	}
	_ = unix.SetNonblock(fd, true) // else it is read as before
	return os.NewFile(uintptr(fd), "stdin"), func() { _ = unix.SetNonblock(0, false) }
}

// tryWrite writes as much as a polled pipe takes without waiting.
func tryWrite(f *os.File, data []byte) (n int) {
	if n = quick.TryWrite(f, data); n > 0 {
		return n
	}
	if raw, err := f.SyscallConn(); err == nil {
		// An error shows again when the rest is written.
		_ = raw.Write(func(fd uintptr) bool {
			n, _ = unix.Write(int(fd), data)
			return true
		})
	}
	return max(n, 0)
}
