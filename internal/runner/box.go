package runner

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	startTimeout = time.Minute
	// farewell lets the agent end by itself, so that the log has the command's status.
	farewell = 100 * time.Millisecond
)

// box is a sandbox whose agent waits for its one job.
type box struct {
	*compartment.Compartment
	in     *bufio.Reader
	out    *sender
	pipes  [2]*os.File
	stderr head
}

func startBox(ctx context.Context, host compartment.Host, m manifest.Manifest, agent program.Program) (*box, error) {
	m.Limits.Helpers = agentThreads
	theirIn, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	in, theirOut, err := os.Pipe()
	if err != nil {
		theirIn.Close()
		out.Close()
		return nil, err
	}
	b := &box{in: bufio.NewReaderSize(in, chunk), out: &sender{w: out}, pipes: [2]*os.File{in, out}}
	b.Compartment, err = compartment.Start(ctx, host, compartment.Options{
		Manifest: &m, Program: agent, Throwaway: true, Stdin: theirIn, Stdout: theirOut, Stderr: &b.stderr,
	})
	theirIn.Close()
	theirOut.Close()
	if err != nil {
		b.hangUp()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, b.Kill)()
	if err := b.verify(&m); err != nil {
		b.destroy(0)
		return nil, err
	}
	return b, nil
}

// verify believes the agent, since no code has run yet.
func (b *box) verify(m *manifest.Manifest) error {
	var wanted []manifest.Scratch
	var dirs []string
	for _, s := range m.Filesystem.Scratch {
		switch granted := slices.Contains(slices.Concat(m.Filesystem.Read, m.Filesystem.Write), s.Path); {
		case !granted:
			wanted, dirs = append(wanted, s), append(dirs, s.Path)
		case s.Path == WorkDir || s.Path == CommandDir:
			return fault.Usage("can't grant %s, which is the sandbox's own", s.Path).Fix("grant another folder")
		}
	}
	_ = b.out.send(kindInspect, dirs...) // a failure shows in the answer
	facts, err := b.receive()
	if err != nil || facts.Kind != kindFacts {
		exit := b.destroy(time.Second)
		return fault.NoSandbox("no_agent", "the sandbox ended before it could run anything: %s",
			strings.TrimSuffix(exit.String()+"; "+text.Line(strings.TrimSpace(b.stderr.String())), "; ")).
			Fix("it needs subprocesses and a few MiB of memory; to check this machine: bulkhead doctor")
	}
	for i, s := range wanted {
		const largestPage = 64 << 10
		size := int64(facts.Int(i))
		if compartment.InPod(m) && size < -1 { // no pod's volume is noexec, as explain says
			size = -size
		}
		if size < 0 || size >= s.Size+largestPage {
			return fault.NoSandbox("not_enforced", "isolation: %s did not make %s noexec and at most %d MiB", compartment.Isolation(m), s.Path, s.Size>>20).
				Fix("use another isolation, or a newer version of this one")
		}
	}
	return nil
}

func (b *box) receive() (channel.Frame, error) { return channel.Read(b.in, maxFrame) }

func (b *box) hangUp() {
	for _, f := range b.pipes {
		f.Close()
	}
}

// destroy returns once the sandbox is gone.
func (b *box) destroy(after time.Duration) compartment.Exit {
	b.hangUp()
	defer time.AfterFunc(after, b.Kill).Stop()
	return b.Wait()
}

func (b *box) ended() bool {
	select {
	case <-b.Done():
		return true
	default:
		return false
	}
}

// head keeps the start of what is written to it.
type head struct{ kept bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	h.kept.Write(p[:min(len(p), 512-h.kept.Len())])
	return len(p), nil
}

func (h *head) String() string { return h.kept.String() }
