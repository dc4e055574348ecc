//go:build !linux

package quick

import (
	"io"
	"io/fs"
	"os"
)

// Reader returns f.
func Reader(f *os.File) io.Reader { return f }

// TryWrite writes nothing, and leaves it all to the caller.
func TryWrite(*os.File, []byte) int { return 0 }

// Page reads and writes the start of a file.
type Page struct{ file *os.File }

// NewPage keeps f.
func NewPage(f *os.File) *Page { return &Page{f} }

// Read is ReadAt the file's start.
func (p *Page) Read(data []byte) (int, error) { return p.file.ReadAt(data, 0) }

// Write is WriteAt the file's start.
func (p *Page) Write(data []byte) error {
	_, err := p.file.WriteAt(data, 0)
	return err
}

// Close leaves the file open.
func (*Page) Close() {}

// WriteAt is f.WriteAt.
func WriteAt(f *os.File, p []byte, offset int64) (int, error) { return f.WriteAt(p, offset) }

// Size is the length of a regular file.
func Size(f *os.File) (int64, error) { return f.Seek(0, io.SeekEnd) }

// InPlace reports whether f's name still leads to the file that was opened.
func InPlace(f *os.File, opened fs.FileInfo) bool {
	now, err := os.Stat(f.Name())
	return err == nil && os.SameFile(now, opened)
}
