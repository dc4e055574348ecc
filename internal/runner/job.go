package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Once told to stop, the agent has grace, and more for each byte that it hands back.
const (
	grace        = 2 * time.Second
	gracePerByte = time.Second / (4 << 20)
)

// ErrTimeout is why a job was stopped that ran past its time-out.
var ErrTimeout = errors.New("it was still running at its time-out")

var errEnded = errors.New("the sandbox ended before it could hand them back")

// Job is one command.
type Job struct {
	Args, Env []string
	// Work is copied to WorkDir, and Extra to CommandDir.
	Work, Extra *filetree.Tree
	// Keep asks for the work folder's files back.
	Keep           bool
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Timeout        time.Duration
}

// Outcome is how a job ended.
type Outcome struct {
	Status int
	Took   time.Duration
	// Stopped is why Bulkhead ended it: ErrTimeout, ErrClosed, or an error of the caller's context or streams.
	Stopped error
	// Limits names those that it met, and Blocked what the network refused it.
	Limits, Blocked []string
	// Files is set if they were asked for, unless Lost says why not.
	Files *filetree.Tree
	Lost  error
}

// Run runs a job in a sandbox of its own. An error means that the command never started.
func (p *Pool) Run(ctx context.Context, job Job) (Outcome, error) {
	b, release, err := p.take(ctx, job.Args[0])
	if err != nil {
		return Outcome{}, err
	}
	job.Args = append([]string{cmp.Or(p.interpreters[job.Args[0]], job.Args[0])}, job.Args[1:]...)
	r := &run{box: b, job: job, sent: make(chan struct{}), ended: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer func() {
		if close(r.ended); r.timeout != nil {
			r.timeout.Stop()
		}
		r.stop(nil)
		release()
		<-r.sent
	}()
	go r.send()
	go r.enforce()

	began := time.Now()
	exited, err := r.relay()
	outcome := Outcome{Status: exited.Int(0), Took: min(max(0, time.Duration(exited.Int(1))), time.Since(began)), Stopped: context.Cause(r.ctx)}
	switch {
	case err != nil && !errors.Is(err, errEnded):
		return Outcome{}, err
	case err != nil:
		outcome.Status, outcome.Took = 128+int(syscall.SIGKILL), time.Since(began)
		if job.Keep {
			outcome.Lost = err
		}
	case job.Keep:
		outcome.Files, outcome.Lost = r.collect(p.NewTree())
	}
	if p.ctx.Err() != nil && err != nil {
		outcome.Stopped = ErrClosed
	}
	if outcome.Stopped == ErrTimeout { //nolint:errorlint // a caller's error may be cyclic
		b.Report("timeout", fault.New(fault.ExitTimeout, "timeout", "a command was still running after its time-out of %s", job.Timeout))
	}
	// Limits are known once the sandbox is gone, which a quiet success doesn't wait for.
	if outcome.Status != 0 || r.complained {
		outcome.Limits = b.destroy(farewell).Limits
	}
	for _, v := range b.DenialsSince(0) {
		if target := b.Mask(v.Target); !slices.Contains(outcome.Blocked, target) {
			outcome.Blocked = append(outcome.Blocked, target)
		}
	}
	return outcome, nil
}

type run struct {
	*box
	job        Job
	ctx        context.Context
	stop       context.CancelCauseFunc
	sent       chan struct{} // closed once the trees are no longer read
	ended      chan struct{}
	received   atomic.Int64
	timeout    *time.Timer // it runs on while the files come back
	complained bool
}

// send ignores a pipe that breaks: what became of the agent shows on the other one.
func (r *run) send() {
	r.sendTree(WorkDir, r.job.Work)
	r.sendTree(CommandDir, r.job.Extra)
	close(r.sent)
	if r.job.Keep {
		_ = r.out.send(kindKeep)
	}
	_ = r.out.send(kindRun, slices.Concat([]string{decimal(int64(len(r.job.Args)))}, r.job.Args, r.job.Env)...)
	if r.job.Stdin != nil {
		_ = r.out.stream(kindData, stopOnError{r.job.Stdin, r.stop}, make([]byte, chunk))
	}
	_ = r.out.send(kindData)
}

// stopOnError keeps input that broke off from passing for all of it.
type stopOnError struct {
	io.Reader
	stop func(error)
}

func (s stopOnError) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.stop(err)
	}
	return n, err
}

func (r *run) sendTree(dir string, tree *filetree.Tree) {
	for _, name := range tree.Names() {
		f := tree.At(name)
		e := Entry{Path: dir + "/" + name, Mode: f.Mode, ModTime: f.ModTime}
		if !f.Mode.IsRegular() {
			e.target, f.Data = f.Data, ""
		}
		err := r.out.entry(e)
		for rest := f.Data; rest != "" && err == nil; rest = rest[min(len(rest), chunk):] {
			err = r.out.send(kindData, rest[:min(len(rest), chunk)])
		}
	}
}

// enforce asks the agent to stop the command, and kills the sandbox if it doesn't.
func (r *run) enforce() {
	select {
	case <-r.ended:
		return
	case <-r.ctx.Done():
	}
	go func() { _ = r.Signal(syscall.SIGTERM) }()
	for wait := grace; wait > 0; wait = time.Duration(r.received.Swap(0)) * gracePerByte {
		select {
		case <-r.ended:
			return
		case <-time.After(wait):
		}
	}
	r.Kill()
}

// relay passes output on, up to the frame that says how the command ended.
func (r *run) relay() (channel.Frame, error) {
	// Only the first frame counts as the start: later ones may be the command's.
	if f, err := r.receive(); err == nil && f.Kind == kindDone {
		return f, failure(f)
	}
	if r.job.Timeout > 0 {
		r.timeout = time.AfterFunc(r.job.Timeout, func() { r.stop(ErrTimeout) })
	}
	for {
		f, err := r.receive()
		out := r.job.Stdout
		switch {
		case err == nil && f.Kind == kindExited && f.Int(0) >= 0 && f.Int(0) <= 255:
			return f, nil
		case err == nil && f.Kind == kindDone && len(f.Fields) > 0:
			return f, failure(f)
		case err == nil && f.Kind == kindStderr:
			out, r.complained = r.job.Stderr, true
		case err != nil || f.Kind != kindStdout:
			return f, errEnded
		}
		if out != nil {
			if _, err := io.WriteString(out, f.Field(0)); err != nil {
				r.stop(err)
			}
		}
	}
}

// collect reads the work folder's files into tree.
func (r *run) collect(tree *filetree.Tree) (*filetree.Tree, error) {
	for {
		f, err := r.receive()
		switch {
		case err == nil && f.Kind == kindDone && len(f.Fields) == 0:
			return tree, nil
		case err == nil && f.Kind == kindDone:
			return nil, failure(f)
		case err != nil || f.Kind != kindEntry:
			return nil, errEnded
		}
		e := parseEntry(f)
		file := filetree.File{Mode: e.Mode, ModTime: e.ModTime, Data: e.target}
		if e.Mode.IsRegular() {
			// A sparse file, or one with several names, takes more here than it did there.
			if e.Size > tree.Room() {
				return nil, tree.Full()
			}
			if file.Data, err = r.content(int(max(0, e.Size))); err != nil {
				return nil, err
			}
		}
		if err := tree.Add(e.Path, file); err != nil {
			return nil, err
		}
		r.received.Add(1 << 10) // for the entry itself
	}
}

func (r *run) content(size int) (string, error) {
	var data strings.Builder
	data.Grow(size)
	for data.Len() < size {
		f, err := r.receive()
		if err != nil || f.Kind != kindData || len(f.Field(0)) > size-data.Len() {
			return "", errEnded
		}
		data.WriteString(f.Field(0))
		r.received.Add(int64(len(f.Field(0))))
	}
	return data.String(), nil
}

// agentError is a failure in the agent's words.
type agentError struct{ reason, class string }

func failure(done channel.Frame) error {
	return agentError{text.Cut(text.Line(done.Field(0)), 300), done.Field(1)}
}

func (e agentError) Error() string { return e.reason }

func (e agentError) Is(target error) bool {
	return e.class == classNotExist && target == fs.ErrNotExist || e.class == classOutside && target == filetree.ErrOutside
}
