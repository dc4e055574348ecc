package attach

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// endTimeout is how long a runtime may take to remove a sandbox whose channel has closed.
	endTimeout   = 10 * time.Second
	maxLastWords = 2000
)

// spawned is a runtime's client as a Carrier.
type spawned struct {
	cmd    *exec.Cmd
	stdin  *os.File
	output *io.PipeReader
	force  func()
	exited chan struct{}

	mu     sync.Mutex
	stderr []byte
}

// Spawn starts a command that runs the guest on its own input and output, and
// removes the sandbox when the guest ends. If it fails or hangs, force is
// called to do that. It gets a session of its own, so that it outlives both a
// Ctrl-C and a killed gateway for long enough.
func Spawn(cmd *exec.Cmd, force func()) (Carrier, error) {
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdin.Close()
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer theirStdout.Close()
	output, feed := io.Pipe()
	s := &spawned{cmd: cmd, stdin: stdin, output: output, force: force, exited: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirStdin, theirStdout, (*tail)(s), 100*time.Millisecond
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	go func() {
		defer stdout.Close()
		_, err := io.Copy(feed, struct{ io.Reader }{stdout})
		feed.CloseWithError(err)
		// A client that died of SIGPIPE would not see to the removal.
		_, _ = io.Copy(io.Discard, stdout)
	}()
	go func() {
		_ = cmd.Wait()
		close(s.exited)
		// Something that it left behind may hold the pipe open.
		_ = stdout.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	}()
	return s, nil
}

func (s *spawned) Read(p []byte) (int, error) { return s.output.Read(p) }

func (s *spawned) Write(p []byte) (int, error) { return s.stdin.Write(p) }

func (s *spawned) Close() error { return errors.Join(s.stdin.Close(), s.output.Close()) }

func (s *spawned) End() string {
	select {
	case <-s.exited:
	case <-time.After(endTimeout):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
	if !s.cmd.ProcessState.Success() {
		s.force()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return text.Line(strings.Join(strings.Fields(string(s.stderr)), " "))
}

// tail keeps the end of the runtime's errors.
type tail spawned

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stderr = append(t.stderr, p...)
	t.stderr = t.stderr[max(0, len(t.stderr)-maxLastWords):]
	return len(p), nil
}
