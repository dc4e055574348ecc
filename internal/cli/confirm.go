package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// confirm asks the person at the terminal, never standard input, which a
// program could fill. No message of its own names the flag that skips it.
func confirm(question string) error {
	inPath, outPath := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		inPath, outPath = "CONIN$", "CONOUT$"
	}
	noTerminal := fault.New(fault.ExitFailed, "no_terminal", "a person must confirm this, and there is no terminal to ask on").
		Fix("ask the person to run this command in a terminal")
	in, err := os.Open(inPath)
	if err != nil {
		return noTerminal
	}
	defer in.Close()
	out, err := os.OpenFile(outPath, os.O_WRONLY, 0)
	if err != nil {
		return noTerminal
	}
	defer out.Close()
	if _, err := fmt.Fprint(out, question, " [y/N] "); err != nil {
		return noTerminal
	}
	answer, err := bufio.NewReader(in).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer != "y" && answer != "yes" {
		return fault.New(fault.ExitFailed, "declined", "not confirmed, so nothing was changed")
	}
	return nil
}

// showChange indents the detail, so that no line of it can pose as a heading or a prompt.
func showChange(heading, detail string) string {
	shown := text.Line(heading) + "\n"
	for line := range strings.Lines(text.Block(detail)) {
		shown += "    " + strings.TrimSuffix(line, "\n") + "\n"
	}
	return shown
}

// agree shows a change, and returns nil once a person has accepted it.
func agree(out io.Writer, yes bool, change, question string) (err error) {
	if !yes {
		if err = confirm(change + question); err == nil || fault.From(err).Code == "declined" {
			return err
		}
	}
	_, _ = io.WriteString(out, change)
	return err
}
