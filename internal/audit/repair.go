package audit

import (
	"bytes"
	"fmt"
	"os"
	"slices"
)

// repair runs when the file's size is not the one in the head: after a kill, a
// power cut or an edit. It never closes a gap, so what was removed still shows.
func (l *Log) repair(size int64) error {
	last, fragment, err := tail(l.file, size)
	if err != nil {
		return err
	}
	if _, whole := decode(fragment); whole || len(fragment) > maxLine {
		if _, err := l.file.WriteAt([]byte{'\n'}, size); err != nil {
			return err
		}
		last, fragment, size = fragment, nil, size+1
	}
	next := l.head
	next.Size = size - int64(len(fragment))
	// A kill can fall between the record and the head. A power cut can tear the
	// very record that the head names.
	if e, ok := decode(last); ok && (e.Seq > next.Seq || len(fragment) > 0 && e.Seq == next.Seq-1) {
		next.Seq, next.Hash = e.Seq, hashOf(last)
	}
	if err := l.setHead(next); err != nil || len(fragment) == 0 {
		return err
	}
	err = l.write(Record{
		Event:  LogRepaired,
		Code:   "torn_record",
		Reason: fmt.Sprintf("a record was left unfinished after %d bytes", len(fragment)),
		Target: string(fragment),
	}, size)
	if err != nil {
		return err
	}
	return l.file.Truncate(l.head.Size)
}

// tail returns a file's last whole line, and what follows it.
func tail(f *os.File, size int64) (last, fragment []byte, err error) {
	buf := make([]byte, min(size, 2*maxLine))
	if _, err := f.ReadAt(buf, size-int64(len(buf))); err != nil {
		return nil, nil, err
	}
	end := bytes.LastIndexByte(buf, '\n')
	if end < 0 {
		return nil, buf, nil
	}
	return buf[bytes.LastIndexByte(buf[:end], '\n')+1 : end], buf[end+1:], nil
}

// rebuildHead starts a new chain, or takes up one whose head file was lost.
func (l *Log) rebuildHead() error {
	all, err := segments(l.dir)
	if err != nil {
		return err
	}
	h := emptyHead()
	if len(all) == 0 {
		return l.setHead(h)
	}
	h.First, h.Segment = all[0], all[len(all)-1]
	for _, n := range slices.Backward(all) {
		f, info, err := openPrivate(segmentPath(l.dir, n))
		if err != nil {
			return err
		}
		last, _, err := tail(f, info.Size())
		f.Close()
		if err != nil {
			return err
		}
		if e, ok := decode(last); ok {
			h.Seq, h.Hash = e.Seq, hashOf(last)
			break
		}
	}
	if err := l.setHead(h); err != nil {
		return err
	}
	if err := l.findEnd(); err != nil {
		return err
	}
	return l.write(Record{
		Event:  LogRepaired,
		Code:   "head_lost",
		Reason: "the head file was missing or damaged, so records cut off either end before now would not show",
	}, l.head.Size)
}
