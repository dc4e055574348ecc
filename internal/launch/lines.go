package launch

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	longestLine = 16 << 10 // a longer one is broken
	tailLines   = 20
	tailWidth   = 500
)

// lines passes a server's stderr on as inert text, and remembers its end.
type lines struct {
	log io.Writer

	writing sync.Mutex // held while log may block
	partial []byte

	mu   sync.Mutex
	tail []string
}

func (l *lines) Write(p []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(l.partial) >= longestLine {
			l.emit()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	if len(l.partial) > 0 {
		l.emit()
	}
}

func (l *lines) emit() {
	line := text.Line(string(bytes.TrimRight(l.partial, "\r\n")))
	l.partial = l.partial[:0]
	if line != "" {
		l.mu.Lock()
		l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], text.Cut(line, tailWidth))
		l.mu.Unlock()
	}
	// A log that fails must not stop the server.
	_, _ = io.WriteString(l.log, line+"\n")
}

func (l *lines) last() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.tail)
}
