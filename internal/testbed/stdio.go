package testbed

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The lines with which a legacy client opens.
const (
	Initialize  = `{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	Initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

// Puppet builds the server that writes whatever bytes it is told to.
func Puppet(t testing.TB) string { return Build(t, "./internal/testbed/servers/puppet") }

// Sample builds the server that uses every feature of the protocol, in one era.
func Sample(t testing.TB) string { return Build(t, "./internal/testbed/servers/sample") }

// Order is a call of the puppet's tool, which is known by this name.
func Order(id, tool string, arguments map[string]any) string {
	data, _ := json.Marshal(arguments)
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","_meta":{"progressToken":` + id + `},"arguments":` + string(data) + `}}`
}

// Talk is a conversation with a command over its stdio, in raw lines.
type Talk struct {
	t   testing.TB
	Cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	log string
	// passed holds the lines that were read and not yet asked for.
	passed []string
}

// NewTalk starts cmd, which must end by itself, at the latest with its context.
func NewTalk(t testing.TB, cmd *exec.Cmd) *Talk {
	t.Helper()
	c := &Talk{t: t, Cmd: cmd, log: filepath.Join(t.TempDir(), "stderr")}
	stderr, err := os.Create(c.log)
	Must(t, err)
	defer stderr.Close()
	cmd.Stderr = stderr
	c.in, err = cmd.StdinPipe()
	Must(t, err)
	out, err := cmd.StdoutPipe()
	Must(t, err)
	c.out = bufio.NewReaderSize(out, 64<<10)
	Must(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Signal(os.Interrupt)
			c.End()
		}
		if t.Failed() {
			t.Logf("stderr:\n%s", c.Stderr())
		}
	})
	return c
}

// Send writes lines.
func (c *Talk) Send(lines ...string) {
	c.t.Helper()
	_, err := io.WriteString(c.in, strings.Join(lines, "\n")+"\n")
	Must(c.t, err)
}

// Open does the legacy handshake, and returns the answer to initialize.
func (c *Talk) Open() string {
	c.t.Helper()
	c.Send(Initialize)
	answer := c.Expect(`"id":"init"`)
	c.Send(Initialized)
	return answer
}

// Expect takes the first line that holds all of texts, among those not yet taken.
func (c *Talk) Expect(texts ...string) string {
	c.t.Helper()
	for i := 0; ; i++ {
		if i == len(c.passed) && !c.read() {
			c.t.Fatalf("the output ended with no line that holds %q:\n%.3000s", texts, strings.Join(c.passed, "\n"))
		}
		if line := c.passed[i]; !slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(line, s) }) {
			c.passed = slices.Delete(c.passed, i, i+1)
			return line
		}
	}
}

func (c *Talk) read() bool {
	line, err := c.out.ReadString('\n')
	if err == nil {
		c.passed = append(c.passed, strings.TrimSuffix(line, "\n"))
	}
	return err == nil
}

// Wait returns the exit status and the lines that were never taken.
func (c *Talk) Wait() (status int, rest []string) {
	output, _ := io.ReadAll(c.out)
	for line := range strings.Lines(string(output)) {
		c.passed = append(c.passed, strings.TrimSuffix(line, "\n"))
	}
	_ = c.Cmd.Wait()
	return c.Cmd.ProcessState.ExitCode(), c.passed
}

// End closes the command's input, and waits.
func (c *Talk) End() (status int, rest []string) {
	c.in.Close()
	return c.Wait()
}

// Stderr is what the command has said so far.
func (c *Talk) Stderr() string {
	data, _ := os.ReadFile(c.log)
	return string(data)
}
