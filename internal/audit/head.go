package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/quick"
)

const (
	headName = "head"
	// headSize fits one disk sector, so the head is replaced whole or not at all.
	headSize = 256
	lockWait = 10 * time.Second
)

// head says where the chain starts and ends. It lets a writer go on without
// reading the log, and shows records that were cut off either end. Its file is
// also the lock.
type head struct {
	V       int    `json:"v"`
	First   int64  `json:"first"`   // the oldest record that retention keeps
	Segment int64  `json:"segment"` // the file being written
	Size    int64  `json:"size"`    // of that file
	Seq     int64  `json:"seq"`
	Hash    string `json:"hash"`
}

func emptyHead() head {
	return head{V: formatVersion, First: 1, Segment: 1, Hash: strings.Repeat("0", 2*sha256.Size)}
}

type rawHead [headSize]byte

func readHead(page *quick.Page) (rawHead, error) {
	var raw rawHead
	_, err := page.Read(raw[:])
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return raw, err
}

var (
	errNoHead = errors.New("the head file is missing or damaged")
	errNewer  = errors.New("which only a newer Bulkhead knows")
)

func (raw rawHead) parse() (head, error) {
	var h head
	err := json.Unmarshal(bytes.TrimRight(raw[:], "\x00"), &h)
	if h.V > formatVersion {
		return h, fmt.Errorf("it has format %d, %w", h.V, errNewer)
	}
	if err != nil || h.V < 1 || h.First < 1 || h.Segment < 1 || h.Size < 0 || h.Seq < 0 || len(h.Hash) != 2*sha256.Size {
		return h, errNoHead
	}
	return h, nil
}

func (h head) raw() (raw rawHead) {
	b := appendInt(raw[:0], `{"v":`, int64(h.V))
	b = appendInt(b, `,"first":`, h.First)
	b = appendInt(b, `,"segment":`, h.Segment)
	b = appendInt(b, `,"size":`, h.Size)
	b = appendInt(b, `,"seq":`, h.Seq)
	b = append(append(append(b, `,"hash":"`...), h.Hash...), `"}`...)
	for n := len(b); n < headSize; n++ {
		raw[n] = ' '
	}
	raw[headSize-1] = '\n'
	return raw
}

// lock polls, since a blocked call could not give up on a holder that is stopped.
func lock(f *os.File) error {
	var waited time.Duration
	for pause := 10 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		if ok, err := tryLock(f); ok || err != nil {
			return os.NewSyscallError("lock", err)
		}
		if waited > lockWait {
			return fmt.Errorf("another Bulkhead process, perhaps a suspended one, has held its lock for %v", lockWait)
		}
		start := time.Now()
		time.Sleep(pause)
		waited += time.Since(start)
	}
}
