package quick

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Page reads and writes the start of a small file that processes share, with no
// system call. What it writes is with the kernel at once, and survives a kill.
type Page struct {
	file   *os.File
	mapped []byte
}

// NewPage maps nothing until the file has been written whole.
func NewPage(f *os.File) *Page { return &Page{file: f} }

// Read is ReadAt the file's start.
func (p *Page) Read(data []byte) (int, error) {
	if p.try(data, p.mapped) {
		return len(data), nil
	}
	return p.file.ReadAt(data, 0)
}

// Write is WriteAt the file's start. Data has the same length each time, and doesn't end in a zero.
func (p *Page) Write(data []byte) error {
	if p.try(p.mapped, data) {
		return nil
	}
	if _, err := p.file.WriteAt(data, 0); err != nil {
		return err
	}
	// A file system that can't map is written as above.
	p.mapped, _ = unix.Mmap(int(p.file.Fd()), 0, len(data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return nil
}

// try gives the mapping up if the file was cut short, which leaves zeros or a
// fault, or if its disk is full.
func (p *Page) try(to, from []byte) (copied bool) {
	if p.mapped == nil {
		return false
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil || !copied {
			p.Close()
		}
	}()
	return p.mapped[len(p.mapped)-1] != 0 && copy(to, from) == len(p.mapped)
}

// Close leaves the file open.
func (p *Page) Close() {
	if p.mapped != nil {
		_ = unix.Munmap(p.mapped)
		p.mapped = nil
	}
}
