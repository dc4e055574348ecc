// Package style colours text for a terminal. It escapes what it is given, so
// the only sequences that reach the terminal are its own.
package style

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/text"
)

// Style colours what is written to one stream. The zero value only escapes.
type Style struct{ on bool }

// For colours only if w is a terminal that can show it, and NO_COLOR is unset or empty.
func For(w io.Writer) Style {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return Style{}
	}
	// Not Fd, which would make a polled file block.
	var s Style
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { s.on = term.IsTerminal(int(fd)) && showsColour(fd) })
	}
	return s
}

// Strong marks a heading or a name.
func (s Style) Strong(line string) string { return s.paint("1", line) }

// Good marks what works or was allowed.
func (s Style) Good(line string) string { return s.paint("32", line) }

// Caution marks what deserves a look.
func (s Style) Caution(line string) string { return s.paint("33", line) }

// Bad marks what failed or was refused.
func (s Style) Bad(line string) string { return s.paint("31", line) }

func (s Style) paint(code, line string) string {
	if line = text.Line(line); !s.on || strings.TrimSpace(line) == "" {
		return line
	}
	return "\x1b[" + code + "m" + line + "\x1b[0m"
}
