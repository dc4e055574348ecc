package install

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// step is one command of an install, in a sandbox of its own.
type step struct {
	// name is the command as a person would call it.
	name    string
	program program.Program
	args    []string
	env     map[string]string
	// online gives it the registries, and the use of their credentials.
	online bool
	// via is what it can reach if it is not online. Nil is nothing.
	via *access
	// silent keeps its output for the error alone.
	silent bool
	// alone is set if it has no need to start another program.
	alone bool
	// stdout takes its standard output, which is otherwise shown.
	stdout io.Writer
	// remedy is what to try if it fails.
	remedy string
}

// manifest is made from nothing: of the server's it has only the name and the isolation.
func (j *job) manifest(s step) *manifest.Manifest {
	m := &manifest.Manifest{
		Name: j.name(), Origin: manifest.Origin{Install: true},
		Command: slices.Concat(s.program.Args, s.args), Isolation: j.server.Isolation, Dir: j.tree,
		InheritDefaults: true, Env: map[string]string{"NO_COLOR": "1"},
		Network: manifest.Network{Mode: manifest.None}, Subprocess: true,
	}
	maps.Copy(m.Env, s.env)
	if s.online {
		s.via = &access{j.network, j.secrets}
	}
	if s.via != nil {
		m.Secrets = s.via.secrets
	}
	if !j.confined() {
		m.Env["HOME"] = cmp.Or(j.scratch, j.slot.folder)
		maps.Copy(m.Env, j.unconfinedEnv())
		return m
	}
	if j.tree != "" {
		m.Filesystem = manifest.Filesystem{Read: []string{j.given}, Write: []string{j.tree, j.scratch}}
	}
	m.Subprocess = !s.alone
	if s.via != nil {
		m.Network = s.via.network
	}
	return m
}

func (j *job) run(ctx context.Context, s step) error {
	m := j.manifest(s)
	if j.in != nil {
		if err := j.moveIn(m, &s.program); err != nil {
			return err
		}
	}
	s.program.Args = m.Command
	out := &progress{job: j, silent: s.silent}
	opts := compartment.Options{Manifest: m, Program: s.program, Throwaway: true, Stdout: &stream{to: out}, Stderr: &stream{to: out}}
	if s.stdout != nil {
		opts.Stdout = s.stdout
	}
	c, err := compartment.Start(ctx, j.host, opts)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.Kill)()
	exit := c.Wait()
	tail := out.finish(opts.Stdout, opts.Stderr)
	if exit.Status == 0 {
		return nil
	}
	// Clients hide stderr, so the error repeats the end of it.
	return fault.New(fault.ExitFailed, "install_failed", "can't install %s: %s ended with %s%s", j.specs()[0], s.name, exit, tail).Fix("%s", s.remedy)
}
