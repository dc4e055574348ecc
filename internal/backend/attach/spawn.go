package attach

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/text"
)

// endTimeout is how long a runtime may take to remove a sandbox whose channel has closed.
const endTimeout = 10 * time.Second

// spawned is a runtime's client as a Carrier.
type spawned struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	output *io.PipeReader
	stderr bounded.Tail
	force  func()
	exited chan struct{}
}

// Spawn starts a command that runs the guest on its own input and output, and
// removes the sandbox when the guest ends. If it fails or hangs, force is
// called to do that. It gets a session of its own, so that it outlives both a
// Ctrl-C and a killed gateway for long enough.
func Spawn(cmd *exec.Cmd, force func()) (Carrier, error) {
	// Not cmd.StdoutPipe, which Wait would close before its last bytes are read.
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdout.Close()
	output, feed := io.Pipe()
	s := &spawned{cmd: cmd, output: output, force: force, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirStdout, &s.stderr, 100*time.Millisecond
	Detach(cmd)
	if s.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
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
	return text.Line(strings.Join(strings.Fields(s.stderr.String()), " "))
}
