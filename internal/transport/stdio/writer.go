package stdio

import (
	"os"
	"sync"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxBacklog bounds the bytes that a server has yet to read.
const maxBacklog = 4 * wire.MaxSize

var errBacklog = fault.New(fault.ExitFailed, "server_busy", "the server is not reading its input, and %d MiB wait for it", maxBacklog>>20).
	Fix("wait, or restart the server")

// writer never waits for its pipe. What fits goes out on the caller's goroutine,
// and the rest on one of its own. A pipe that breaks is no error: the server's
// end, which follows, has the better words.
type writer struct {
	pipe  *os.File
	width width

	mu      sync.Mutex
	backlog [][]byte // the first is being written
	size    int
	closed  bool
}

func (w *writer) write(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return nil
	case w.size+len(line) > maxBacklog:
		return errBacklog
	case len(w.backlog) == 0:
		w.width.fit(w.pipe, len(line))
		if line = line[tryWrite(w.pipe, line):]; len(line) == 0 {
			return nil
		}
		go w.drain(line)
	}
	w.backlog, w.size = append(w.backlog, line), w.size+len(line)
	return nil
}

func (w *writer) drain(line []byte) {
	for line != nil {
		_, _ = w.pipe.Write(line)
		w.mu.Lock()
		w.backlog[0], w.backlog, w.size = nil, w.backlog[1:], w.size-len(line)
		if line = nil; len(w.backlog) > 0 {
			line = w.backlog[0]
		} else if w.closed {
			w.pipe.Close()
		}
		w.mu.Unlock()
	}
}

// close closes the pipe once the backlog is written.
func (w *writer) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; len(w.backlog) == 0 {
		w.pipe.Close()
	}
}
