package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/runner"
)

// maxArguments bounds the bytes of a command's arguments and variables.
const maxArguments = 2 << 20

// Command is a program to run.
type Command struct {
	// Args starts with the program: a path, or a name on the sandbox's PATH.
	// The host's users may see arguments, so put what is private in Files or Stdin.
	Args []string
	// Env adds NAME=VALUE pairs to the manifest's.
	Env []string
	// Files, by relative path, appear in CommandDir for this command alone. They may take 8 MiB.
	Files map[string][]byte
	// Stdin may be nil. Exec doesn't wait for a Read that blocks.
	Stdin io.Reader
	// Stdout and Stderr get the output as it comes, one write at a time. Nil
	// discards it. An error from either, or from Stdin, stops the command.
	Stdout, Stderr io.Writer
	// Timeout, if not zero, bounds the command's run.
	Timeout time.Duration
}

// Result is how a command ended.
type Result struct {
	// ExitCode is 128+n after signal n.
	ExitCode int
	Duration time.Duration
	// OutOfMemory and OutOfProcesses say that a command which failed, or wrote to Stderr, met that limit.
	OutOfMemory, OutOfProcesses bool
	// Blocked lists what the network refused it, as the command spelt it.
	Blocked []string
	// RolledBack says that the files are as they were before the command.
	RolledBack bool
}

// Exec runs a command to its end, and kills whatever that leaves running. An exit
// code other than 0 is no error. With [ErrTimeout], [ErrOutOfMemory], [ErrRolledBack],
// or an error of the context or the streams, the result says how far it got.
func (s *Sandbox) Exec(ctx context.Context, cmd Command) (Result, error) {
	extra, err := cmd.check()
	if err != nil {
		return Result{}, public(err)
	}
	if err := s.enter(ctx); err != nil {
		return Result{}, err
	}
	defer s.leave()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.open, func() { stop(runner.ErrClosed) })()

	outcome, err := s.pool.Run(running, runner.Job{
		Args: cmd.Args, Env: cmd.Env, Work: s.files, Extra: extra, Keep: s.keep,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Timeout: cmd.Timeout,
	})
	if err != nil {
		return Result{}, s.notStarted(ctx, cmd.Args[0], err)
	}
	if outcome.Files != nil {
		s.mu.Lock()
		s.files = outcome.Files
		s.mu.Unlock()
	}
	result := Result{
		ExitCode: outcome.Status, Duration: outcome.Took, Blocked: outcome.Blocked, RolledBack: outcome.Lost != nil,
		OutOfMemory:    slices.Contains(outcome.Limits, string(backend.Memory)),
		OutOfProcesses: slices.Contains(outcome.Limits, string(backend.Pids)),
	}
	switch {
	case outcome.Stopped == runner.ErrTimeout: //nolint:errorlint // a caller's error may be cyclic
		err = newError(ErrTimeout, context.DeadlineExceeded, "the command was still running after %s, and was killed", cmd.Timeout)
	case outcome.Stopped != nil && s.open.Err() != nil:
		err = public(runner.ErrClosed)
	case outcome.Stopped != nil:
		err = interrupted(ctx, outcome.Stopped)
	case result.OutOfMemory && result.ExitCode != 0:
		err = newError(ErrOutOfMemory, nil, "the command ran out of memory at its limit of %d MiB, and was killed", s.pool.Manifest().Limits.MaxMemory()>>20)
	case result.RolledBack:
		err = newError(ErrRolledBack, public(outcome.Lost), "the command's changes to the files were not kept: %v", outcome.Lost)
	}
	return result, err
}

func (s *Sandbox) notStarted(ctx context.Context, name string, err error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	if _, worded := errors.AsType[*fault.Error](err); !worded && errors.Is(err, fs.ErrNotExist) {
		return newError(ErrNotFound, err, "the sandbox has no program %q", name)
	}
	return public(err)
}

func (c Command) check() (*filetree.Tree, error) {
	all := strings.Join(slices.Concat(c.Args, c.Env), " ")
	switch {
	case len(c.Args) == 0 || c.Args[0] == "":
		return nil, fault.Usage("the command names no program")
	case strings.Contains(all, "\x00"):
		return nil, fault.Usage("an argument or a variable holds a NUL byte")
	case len(all) > maxArguments:
		return nil, fault.Usage("the arguments and variables take more than %d MiB", maxArguments>>20).Fix("pass large data in Files or Stdin")
	case slices.ContainsFunc(c.Env, func(pair string) bool { return strings.Index(pair, "=") < 1 }):
		return nil, fault.Usage("an entry of Env is not NAME=VALUE")
	case c.Timeout < 0:
		return nil, fault.Usage("the time-out is negative")
	}
	extra := filetree.New(CommandDir, runner.CommandQuota)
	for name, data := range c.Files {
		if err := extra.Write(name, string(data)); err != nil {
			return nil, &fs.PathError{Op: "write", Path: name, Err: err}
		}
	}
	return extra, nil
}
