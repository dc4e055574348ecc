package quick

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// WriteAt is f.WriteAt, for a regular file. What doesn't succeed whole is done
// again by package os, which words the error.
func WriteAt(f *os.File, p []byte, offset int64) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PWRITE64, f.Fd(), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(offset), 0, 0)
	if errno == 0 && int(n) == len(p) {
		return len(p), nil
	}
	return f.WriteAt(p, offset)
}

// Size is the length of a regular file.
func Size(f *os.File) (int64, error) {
	if size, _, errno := unix.RawSyscall(unix.SYS_LSEEK, f.Fd(), 0, io.SeekEnd); errno == 0 {
		return int64(size), nil
	}
	return f.Seek(0, io.SeekEnd)
}

// InPlace reports whether f's name still leads to the file that was opened.
func InPlace(f *os.File, opened fs.FileInfo) bool {
	was, known := opened.Sys().(*syscall.Stat_t)
	name, err := unix.BytePtrFromString(f.Name())
	if !known || err != nil {
		return false
	}
	var now unix.Statx_t
	here := unix.AT_FDCWD
	// Asking for the times would make Linux give each later write a timestamp of its own.
	_, _, errno := unix.RawSyscall6(unix.SYS_STATX, uintptr(here), uintptr(unsafe.Pointer(name)), 0, unix.STATX_INO, uintptr(unsafe.Pointer(&now)), 0)
	return errno == 0 && now.Ino == was.Ino && unix.Mkdev(now.Dev_major, now.Dev_minor) == was.Dev
}

// Flock changes a lock without waiting for it.
func Flock(f *os.File, how int) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_FLOCK, f.Fd(), uintptr(how|unix.LOCK_NB), 0); errno != 0 {
		return errno
	}
	return nil
}
