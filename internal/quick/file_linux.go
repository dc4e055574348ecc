package quick

import (
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Whatever doesn't succeed whole is done again by package os, which words the error.

// ReadAt is f.ReadAt, for a regular file.
func ReadAt(f *os.File, p []byte, offset int64) (int, error) {
	if whole(unix.SYS_PREAD64, f, p, offset) {
		return len(p), nil
	}
	return f.ReadAt(p, offset)
}

// WriteAt is f.WriteAt, for a regular file.
func WriteAt(f *os.File, p []byte, offset int64) (int, error) {
	if whole(unix.SYS_PWRITE64, f, p, offset) {
		return len(p), nil
	}
	return f.WriteAt(p, offset)
}

func whole(call uintptr, f *os.File, p []byte, offset int64) bool {
	n, _, errno := unix.RawSyscall6(call, f.Fd(), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(offset), 0, 0)
	return errno == 0 && int(n) == len(p)
}

// Size is the length of a regular file.
func Size(f *os.File) (int64, error) {
	if size, _, errno := unix.RawSyscall(unix.SYS_LSEEK, f.Fd(), 0, io.SeekEnd); errno == 0 {
		return int64(size), nil
	}
	return f.Seek(0, io.SeekEnd)
}

// Flock changes a lock without waiting for it.
func Flock(f *os.File, how int) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_FLOCK, f.Fd(), uintptr(how|unix.LOCK_NB), 0); errno != 0 {
		return errno
	}
	return nil
}
