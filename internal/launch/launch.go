// Package launch takes a manifest to a running command: it finds or installs
// the program, and starts its compartment.
package launch

import (
	"context"
	"io"
	"os"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Command starts the manifest's command with the given options, less the program.
func Command(ctx context.Context, host compartment.Host, opts compartment.Options) (*compartment.Compartment, error) {
	_, err := compartment.Choose(opts.Manifest)
	if err == nil {
		err = catalog.Refusal(opts.Manifest)
	}
	if err != nil {
		return nil, host.Refused(opts.Manifest, err)
	}
	installed := func() (program.Program, error) { return install.Resolve(ctx, host, opts.Manifest) }
	if opts.Program, err = dev.Program(opts.Manifest, installed); err != nil {
		return nil, err
	}
	return compartment.Start(ctx, host, opts)
}

// Running is an MCP server on pipes. The caller closes both.
type Running struct {
	*compartment.Compartment
	Stdin, Stdout *os.File
	stderr        *lines
	suspect       func() string
}

// Server starts an MCP server. Its stderr goes to log a line at a time, with
// secrets masked and control characters escaped.
func Server(ctx context.Context, host compartment.Host, m *manifest.Manifest, log io.Writer) (*Running, error) {
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdout.Close()
	r, err := start(ctx, host, compartment.Options{Manifest: m, Stdout: theirStdout}, log)
	if err != nil {
		stdout.Close()
		return nil, err
	}
	r.Stdout = stdout
	return r, nil
}

// Listener starts a server that speaks HTTP. Both its outputs go to log, and it has no Stdout.
// Its input stays open, since some servers stop at the end of it.
func Listener(ctx context.Context, host compartment.Host, m *manifest.Manifest, log io.Writer) (*Running, error) {
	return start(ctx, host, compartment.Options{Manifest: m, OneOutput: true}, log)
}

func start(ctx context.Context, host compartment.Host, opts compartment.Options, log io.Writer) (*Running, error) {
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdin.Close()
	m := opts.Manifest
	r := &Running{Stdin: stdin, stderr: &lines{log: log}}
	r.suspect = func() string { return install.Suspect(host.Dirs, m) }
	opts.Throwaway, opts.Stdin, opts.Stderr = m.Origin.Trial, theirStdin, r.stderr
	if r.Compartment, err = Command(ctx, host, opts); err != nil {
		stdin.Close()
		return nil, err
	}
	if !m.Origin.Trial && !m.Install.Unlocked {
		install.Watch(host, m)
	}
	return r, nil
}

// Wait returns once the server is gone and all its stderr is in the log.
func (r *Running) Wait() compartment.Exit {
	exit := r.Compartment.Wait()
	r.stderr.flush()
	return exit
}

// Suspect says what about its install may explain an exit, if anything.
func (r *Running) Suspect(exit compartment.Exit) string {
	if exit.Status == 0 || exit.Status > 128 || len(exit.Causes) > 0 {
		return ""
	}
	return r.suspect()
}

// StderrTail returns the last lines that the server wrote to stderr.
func (r *Running) StderrTail() []string { return r.stderr.last() }
