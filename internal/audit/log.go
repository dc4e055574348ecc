package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/quick"
)

// recheck is how long open files are trusted to be the ones in the folder, so
// that a burst of records looks once.
const recheck = 10 * time.Millisecond

// Log appends to the chain in one folder. It is safe for concurrent use, and
// beside other processes.
type Log struct {
	dir          string
	segmentSize  int64
	keptSegments int

	mu       sync.Mutex
	closed   bool
	headFile *os.File
	headPage *quick.Page
	headInfo fs.FileInfo
	head     head
	rawHead  rawHead // what head was parsed from
	file     *os.File
	fileInfo fs.FileInfo
	segment  int64 // which one file is
	checked  time.Time
	encoder  encoder
	follower func(Record, time.Time, []byte)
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

// Follow has each later record of this process shown to f, with its time and its
// line, in the log's order. F must neither wait nor keep the line.
func (l *Log) Follow(f func(r Record, at time.Time, line []byte)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.follower = f
}

// Close releases the files. Later records are refused.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	l.headPage.Close()
	return errors.Join(l.closeSegment(), l.headFile.Close())
}

func (l *Log) failure(err error) error {
	f := fault.New(fault.ExitFailed, "audit_failed", "can't write the audit log: %w", err)
	if errors.Is(err, errNewer) {
		return f.Fix("upgrade Bulkhead, or move %s away to start a new log", l.dir)
	}
	return f.Fix("nothing runs unrecorded: check that %s is writable and its disk has room", l.dir)
}

func (l *Log) record(r Record) error {
	if l.closed {
		return fs.ErrClosed
	}
	if err := l.followFolder(); err != nil {
		return err
	}
	if err := lock(l.headFile); err != nil {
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
		l.headPage.Close()
		l.headFile.Close()
	}
	l.headFile, l.headPage, l.headInfo = f, quick.NewPage(f), info
	return nil
}

// followFolder lets go of files that a person has moved away or replaced.
func (l *Log) followFolder() error {
	if time.Since(l.checked) < recheck {
		return nil
	}
	if l.file != nil && !quick.InPlace(l.file, l.fileInfo) {
		_ = l.closeSegment()
	}
	if !quick.InPlace(l.headFile, l.headInfo) {
		if err := l.openHead(); err != nil {
			return err
		}
	}
	l.checked = time.Now()
	return nil
}

func (l *Log) loadHead() error {
	raw, err := readHead(l.headPage)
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
	if err := l.headPage.Write(raw[:]); err != nil {
		return err
	}
	l.head, l.rawHead = h, raw
	return nil
}

// findEnd opens the file that the head names, and makes the two agree.
func (l *Log) findEnd() (err error) {
	if l.file == nil || l.segment != l.head.Segment {
		_ = l.closeSegment()
		if l.file, l.fileInfo, err = openPrivate(segmentPath(l.dir, l.head.Segment)); err != nil {
			return err
		}
		l.segment = l.head.Segment
	}
	size, err := quick.Size(l.file)
	if err != nil || size == l.head.Size {
		return err
	}
	return l.repair(size)
}

// write puts r at the head. On a failure the file goes back to its size.
func (l *Log) write(r Record, size int64) error {
	r, now := r.bounded(), time.Now()
	line := l.encoder.encode(l.head, now, r)
	if _, err := quick.WriteAt(l.file, line, l.head.Size); err != nil {
		_ = l.file.Truncate(size)
		return err
	}
	next := l.head
	next.Seq, next.Hash, next.Size = next.Seq+1, hashOf(line[:len(line)-1]), next.Size+int64(len(line))
	err := l.setHead(next)
	if err == nil && l.follower != nil {
		l.follower(r, now, line)
	}
	return err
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
