package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The log keeps at most keptSegments files of about segmentSize each.
const (
	segmentSize  = 16 << 20
	keptSegments = 16
)

// segmentPath names a file after the seq of its first record.
func segmentPath(dir string, first int64) string {
	return filepath.Join(dir, fmt.Sprintf("%012d.jsonl", first))
}

// segments lists the log's files, oldest first.
func segments(dir string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	var found []int64
	for _, e := range entries {
		n, err := strconv.ParseInt(strings.TrimSuffix(e.Name(), ".jsonl"), 10, 64)
		if err == nil && n > 0 && segmentPath("", n) == e.Name() {
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return found, err
}

// rotate starts a new file and removes those past retention. The head is
// written first, so that a kill leaves a file too many and never one too few.
func (l *Log) rotate() error {
	all, err := segments(l.dir)
	if err != nil {
		return err
	}
	next := l.head
	next.Segment, next.Size = next.Seq+1, 0
	all = slices.DeleteFunc(all, func(n int64) bool { return n >= next.Segment })
	expired := max(0, len(all)+1-l.keptSegments)
	if expired > 0 {
		next.First = all[expired]
	}
	if err := l.setHead(next); err != nil {
		return err
	}
	for _, n := range all[:expired] {
		// If this fails, the next rotation tries again.
		_ = os.Remove(segmentPath(l.dir, n))
	}
	return nil
}
