package testbed

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a run of Bulkhead with a person at a terminal of its own.
type Terminal struct {
	t      testing.TB
	cmd    *exec.Cmd
	pty    *os.File
	closed chan struct{}
	screen screen
}

type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// OnTerminal starts Bulkhead on a new terminal.
func (u *User) OnTerminal(args ...string) *Terminal {
	u.t.Helper()
	term := &Terminal{t: u.t, cmd: u.Command(args...), closed: make(chan struct{})}
	var err error
	term.pty, err = pty.Start(term.cmd)
	Must(u.t, err)
	u.t.Cleanup(func() { _ = term.pty.Close() })
	go func() {
		_, _ = io.Copy(&term.screen, term.pty)
		close(term.closed)
	}()
	return term
}

// Answer waits for a prompt, types keys, and waits for the run's end. The
// screen is the result's Stdout. The run must leave echo on.
func (term *Terminal) Answer(prompt, keys string) Result {
	term.t.Helper()
	Eventually(term.t, "the terminal shows "+prompt, func() bool { return strings.Contains(term.screen.String(), prompt) })
	_, err := term.pty.WriteString(keys)
	Must(term.t, err)
	_ = term.cmd.Wait()
	<-term.closed
	if state, err := unix.IoctlGetTermios(int(term.pty.Fd()), unix.TCGETS); err != nil || state.Lflag&unix.ECHO == 0 {
		term.t.Errorf("the terminal was left without echo (%v)", err)
	}
	return Result{Stdout: term.screen.String(), Status: term.cmd.ProcessState.ExitCode()}
}
