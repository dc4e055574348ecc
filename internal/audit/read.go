package audit

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/quick"
)

// Line is one line of the log.
type Line struct {
	File   string
	Number int
	// Raw is valid until the next line is read.
	Raw []byte
	// Entry is set if Valid.
	Entry Entry
	Valid bool
}

// Reader reads the log from its oldest record, in constant memory.
type Reader struct {
	dir     string
	segment int64
	offset  int64
	number  int
}

// NewReader reads the log in dir, which need not exist yet.
func NewReader(dir string) *Reader { return &Reader{dir: dir} }

// Read visits the whole lines that were written since the last call.
func (r *Reader) Read(visit func(Line) error) error {
	s, err := takeSnapshot(r.dir)
	if err != nil {
		return err
	}
	defer s.close()
	if n := len(s.files); n == 0 || s.files[n-1].first < r.segment {
		*r = Reader{dir: r.dir} // the log was moved away, and starts anew
	}
	for _, f := range s.files {
		if f.first < r.segment {
			continue
		}
		if f.first > r.segment || f.size < r.offset {
			r.segment, r.offset, r.number = f.first, 0, 0
		}
		if _, err := r.scan(f, visit); err != nil {
			return err
		}
	}
	return nil
}

// scan visits the whole lines of f, and returns what follows the last.
func (r *Reader) scan(f snapshotFile, visit func(Line) error) ([]byte, error) {
	in := bufio.NewReaderSize(io.NewSectionReader(f, r.offset, f.size-r.offset), maxLine)
	for {
		raw, err := in.ReadSlice('\n')
		size := len(raw)
		for errors.Is(err, bufio.ErrBufferFull) {
			raw, err = in.ReadSlice('\n')
			size, raw = size+len(raw), []byte("(too long)\n")
		}
		if errors.Is(err, io.EOF) {
			return raw, nil
		} else if err != nil {
			return nil, unreadable(err)
		}
		r.offset, r.number = r.offset+int64(size), r.number+1
		if err := visit(lineOf(f, r.number, raw[:len(raw)-1])); err != nil {
			return nil, err
		}
	}
}

func lineOf(f snapshotFile, number int, raw []byte) Line {
	entry, valid := decode(raw)
	return Line{File: f.Name(), Number: number, Raw: raw, Entry: entry, Valid: valid}
}

// snapshot is the log at one moment. Writers go on while it is read.
type snapshot struct {
	head  rawHead
	files []snapshotFile
}

type snapshotFile struct {
	*os.File
	first, size int64
}

func takeSnapshot(dir string) (*snapshot, error) {
	s := &snapshot{}
	if err := s.open(dir); err != nil {
		s.close()
		return nil, unreadable(err)
	}
	return s, nil
}

func (s *snapshot) open(dir string) error {
	headFile, err := os.Open(filepath.Join(dir, headName))
	if err == nil {
		defer headFile.Close()
		if err = lock(headFile); err == nil {
			defer unlock(headFile)
			s.head, err = readHead(quick.NewPage(headFile))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	all, err := segments(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, first := range all {
		f, err := os.Open(segmentPath(dir, first))
		if err != nil {
			return err
		}
		size, err := f.Seek(0, io.SeekEnd)
		s.files = append(s.files, snapshotFile{f, first, size})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshot) close() {
	for _, f := range s.files {
		f.Close()
	}
}

func unreadable(err error) error {
	return fault.New(fault.ExitFailed, "audit_unreadable", "can't read the audit log: %w", err)
}
