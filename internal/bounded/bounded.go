// Package bounded reads streams, files and programs' output of which somebody else chooses the size.
package bounded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

var (
	// ErrTooLarge is in the chain of the error for more than the most bytes.
	ErrTooLarge = errors.New("it is larger")
	// ErrNotRegular is in the chain of the error for a folder, a pipe or a device.
	ErrNotRegular = errors.New("it is not a regular file")
)

func tooLarge(most int64) error {
	switch {
	case most >= 1<<20 && most%(1<<20) == 0:
		return fmt.Errorf("%w than %d MiB", ErrTooLarge, most>>20)
	case most >= 1<<10 && most%(1<<10) == 0:
		return fmt.Errorf("%w than %d KiB", ErrTooLarge, most>>10)
	}
	return fmt.Errorf("%w than %d bytes", ErrTooLarge, most)
}

// Read returns all of r, and nothing of one that has more than most bytes.
func Read(r io.Reader, most int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, most+1))
	if int64(len(data)) > most {
		return nil, tooLarge(most)
	}
	return data, err
}

// File is Read for a regular file. Each error is an *fs.PathError.
func File(path string, most int64) ([]byte, error) {
	f, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if size > most {
		return nil, &fs.PathError{Op: "read", Path: path, Err: tooLarge(most)}
	}
	data, err := Read(f, most) // it may grow, and files in /proc state no size
	if errors.Is(err, ErrTooLarge) {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// Start returns the first bytes of a regular file, or nothing.
func Start(path string, most int64) string {
	f, _, err := open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, most))
	return string(data)
}

// open looks first, as opening a device can have effects, and doesn't wait for a pipe that was put there since.
func open(path string) (f *os.File, size int64, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, 0, &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	if f, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}
