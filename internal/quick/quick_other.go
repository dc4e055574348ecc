//go:build !linux

package quick

import (
	"io"
	"os"
)

// Reader returns f.
func Reader(f *os.File) io.Reader { return f }

// TryWrite writes nothing, and leaves it all to the caller.
func TryWrite(*os.File, []byte) int { return 0 }

// ReadAt is f.ReadAt.
func ReadAt(f *os.File, p []byte, offset int64) (int, error) { return f.ReadAt(p, offset) }

// WriteAt is f.WriteAt.
func WriteAt(f *os.File, p []byte, offset int64) (int, error) { return f.WriteAt(p, offset) }

// Size is the length of a regular file.
func Size(f *os.File) (int64, error) { return f.Seek(0, io.SeekEnd) }
