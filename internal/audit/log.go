package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Log appends to the chain in one folder. It is safe for concurrent use, and
// beside other processes.
type Log struct {
	dir          string
	segmentSize  int64
	keptSegments int

	mu       sync.Mutex
	closed   bool
	headFile *os.File
	headInfo fs.FileInfo
	head     head
	rawHead  rawHead // what head was parsed from
	file     *os.File
	fileInfo fs.FileInfo
	buf      bytes.Buffer
}

// Open makes dir if need be. It reads nothing, however long the log is.
func Open(dir string) (*Log, error) {
	l := &Log{dir: dir, segmentSize: segmentSize, keptSegments: keptSegments}
	if err := l.openHead(); err != nil {
		return nil, l.failure(err)
	}
	return l, nil
}

// Record implements Recorder.
func (l *Log) Record(r Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.record(r); err != nil {
		return l.failure(err)
	}
	return nil
}

// Close releases the files. Later records are refused.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return errors.Join(l.closeSegment(), l.headFile.Close())
}

func (l *Log) failure(err error) error {
	return fault.New(fault.ExitFailed, "audit_failed", "can't write the audit log: %w", err).
		Fix("nothing runs unrecorded: check that %s is writable and its disk has room", l.dir)
}

func (l *Log) record(r Record) error {
	if l.closed {
		return fs.ErrClosed
	}
	if err := l.lock(); err != nil {
		return err
	}
	defer unlock(l.headFile)
	if err := l.loadHead(); err != nil {
		return err
	}
	if err := l.findEnd(); err != nil {
		return err
	}
	if l.head.Size >= l.segmentSize {
		if err := l.rotate(); err != nil {
			return err
		}
		if err := l.findEnd(); err != nil {
			return err
		}
	}
	return l.write(r, l.head.Size)
}

func (l *Log) openHead() error {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	f, info, err := openPrivate(filepath.Join(l.dir, headName))
	if err != nil {
		return err
	}
	if l.headFile != nil {
		l.headFile.Close()
	}
	l.headFile, l.headInfo = f, info
	return nil
}

// lock takes the lock of the head file that is in the folder now, which a
// person may have moved away since the last record.
func (l *Log) lock() error {
	if info, err := os.Stat(l.headFile.Name()); err != nil || !os.SameFile(info, l.headInfo) {
		if err := l.openHead(); err != nil {
			return err
		}
	}
	return lock(l.headFile)
}

func (l *Log) loadHead() error {
	raw, err := readHead(l.headFile)
	if err != nil || raw == l.rawHead && l.head.V != 0 {
		return err
	}
	h, err := raw.parse()
	if errors.Is(err, errNoHead) {
		return l.rebuildHead()
	}
	if err == nil {
		l.head, l.rawHead = h, raw
	}
	return err
}

func (l *Log) setHead(h head) error {
	raw := h.raw()
	if _, err := l.headFile.WriteAt(raw[:], 0); err != nil {
		return err
	}
	l.head, l.rawHead = h, raw
	return nil
}

// findEnd opens the file that the head names, and makes the two agree.
func (l *Log) findEnd() error {
	path := segmentPath(l.dir, l.head.Segment)
	info, err := os.Stat(path)
	if err != nil || l.file == nil || !os.SameFile(info, l.fileInfo) {
		_ = l.closeSegment()
		if l.file, info, err = openPrivate(path); err != nil {
			return err
		}
		l.fileInfo = info
	}
	if info.Size() != l.head.Size {
		return l.repair(info.Size())
	}
	return nil
}

// write puts r at the head. On a failure the file goes back to its size.
func (l *Log) write(r Record, size int64) error {
	l.buf.Reset()
	if err := encode(&l.buf, l.head, r); err != nil {
		return err
	}
	line := l.buf.Bytes()
	if _, err := l.file.WriteAt(line, l.head.Size); err != nil {
		_ = l.file.Truncate(size)
		return err
	}
	next := l.head
	next.Seq, next.Hash, next.Size = next.Seq+1, hashOf(line[:len(line)-1]), next.Size+int64(len(line))
	return l.setHead(next)
}

func (l *Log) closeSegment() error {
	if l.file == nil {
		return nil
	}
	f := l.file
	l.file = nil
	return f.Close()
}

func openPrivate(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}
