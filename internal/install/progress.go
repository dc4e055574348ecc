package install

import (
	"bytes"
	"io"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	maxShownLines = 500
	maxLine       = 400
	tailLines     = 8
)

// progress shows a step's output as inert lines, and remembers its end.
type progress struct {
	job    *job
	silent bool

	mu    sync.Mutex
	lines int
	tail  []string
}

func (p *progress) show(raw []byte) {
	line := text.Line(text.Cut(strings.TrimSpace(string(raw)), maxLine))
	if line == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail[max(0, len(p.tail)-tailLines+1):], line)
	if p.silent {
		return
	}
	if p.lines++; p.lines <= maxShownLines {
		p.job.say("| %s", line)
	} else if p.lines == maxShownLines+1 {
		p.job.say("the rest of the installer's output is not shown")
	}
}

// finish shows any unended lines, and returns the last lines, indented.
func (p *progress) finish(streams ...io.Writer) string {
	for _, w := range streams {
		if s, ok := w.(*stream); ok {
			p.show(s.partial)
		}
	}
	return strings.Join(append([]string{""}, p.tail...), "\n  | ")
}

// stream splits one output into lines.
type stream struct {
	to      *progress
	partial []byte
}

func (s *stream) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(s.partial) <= maxLine {
			s.partial = append(s.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			s.to.show(s.partial)
			s.partial = s.partial[:0]
		}
	}
	return len(p), nil
}
