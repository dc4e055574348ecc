package cli

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// readUnseen reads a line from the terminal without echo. Raw mode doesn't cut
// a long token short, and makes Ctrl-C a key, so echo is always restored.
func readUnseen(prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(fd, state)
		fmt.Fprintln(os.Stderr)
	}()
	fmt.Fprint(os.Stderr, prompt)

	const interrupt, endOfFile, eraseLine, erase = 0x03, 0x04, 0x15, 0x7f
	var line []byte
	buf := make([]byte, secret.MaxSize)
	for {
		n, err := os.Stdin.Read(buf)
		if err != nil {
			return "", err
		}
		for i, key := range buf[:n] {
			switch key {
			case interrupt:
				return "", exitStatus(130)
			case '\r', '\n', endOfFile:
				if strings.TrimSpace(string(buf[i+1:n])) != "" {
					return "", fault.Usage("several lines were pasted, and nothing was stored").Fix("pipe such a value in from a file")
				}
				return string(line), nil
			case erase, '\b':
				_, size := utf8.DecodeLastRune(line)
				line = line[:len(line)-size]
			case eraseLine:
				line = nil
			default:
				if len(line) <= secret.MaxSize {
					line = append(line, key)
				}
			}
		}
	}
}
