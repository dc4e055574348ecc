// Package process is isolation: process. It scopes the environment and
// confines nothing else, so it refuses every restriction that a manifest states.
package process

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Warning is said at each start.
const Warning = "isolation: process scopes the environment and nothing else: the server can use all your files and the whole network"

// Backend runs the command as an ordinary child.
type Backend struct{}

// Check implements backend.Backend.
func (Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	var stated []string
	note := func(set bool, key string) {
		if set {
			stated = append(stated, key)
		}
	}
	note(len(m.Filesystem.Read) > 0, "filesystem.read")
	note(len(m.Filesystem.Write) > 0, "filesystem.write")
	note(m.Origin.StatesMode && m.Network.Mode != manifest.Direct, "network.mode")
	note(len(m.Network.Allow) > 0, "network.allow")
	note(len(m.Network.Deny) > 0, "network.deny")
	note(len(m.Network.Private) > 0, "network.private")
	note(m.Network.Idle != "", "network.idle")
	note(len(m.Tools.Grants()) > 0, "a tool's network")
	note(m.Network.CA != "", "network.ca")
	for name, s := range m.Secrets {
		note(!s.Expose, "the brokered secret "+name)
	}
	note(m.Filesystem.Scratch != nil || m.User != 0, "the quotas and the user of a sandbox for code")
	note(!m.Subprocess, "subprocess: false")
	if !m.Limits.BestEffort {
		note(m.Limits.Memory != 0, "limits.memory")
		note(m.Limits.CPU != 0, "limits.cpu")
		note(m.Limits.Pids != 0, "limits.pids")
	}
	if stated != nil {
		return backend.Enforcement{}, fault.NoSandbox("not_enforced", "isolation: process can't enforce %s", strings.Join(stated, ", ")).
			Fix("use a real sandbox (isolation: auto), or remove what it can't keep")
	}
	const none = "not enforced"
	return backend.Enforcement{Memory: none, CPU: none, Pids: none}, nil
}

// Start implements backend.Backend.
func (b Backend) Start(_ context.Context, spec backend.Spec) (backend.Process, error) {
	if _, err := b.Check(spec.Manifest); err != nil {
		return nil, err
	}
	child, err := os.StartProcess(spec.Path, spec.Args, &os.ProcAttr{
		Dir:   spec.Manifest.Dir,
		Env:   append([]string{}, spec.Env...),
		Files: []*os.File{spec.Stdin, spec.Stdout, spec.Stderr},
		Sys:   attributes(),
	})
	if err != nil {
		return nil, backend.CannotExecute(spec.Path, err)
	}
	p := &process{child: child, done: make(chan struct{}), status: fault.ExitFailed}
	go func() {
		defer close(p.done)
		if state, err := child.Wait(); err == nil {
			p.status = backend.Status(state.Sys().(syscall.WaitStatus))
		}
		killGroup(child)
	}()
	return p, nil
}

type process struct {
	child  *os.Process
	done   chan struct{}
	status int
}

func (p *process) Signal(sig os.Signal) error { return p.child.Signal(sig) }

func (p *process) Kill() { _ = p.child.Kill() }

func (p *process) Wait() int {
	<-p.done
	return p.status
}

func (p *process) SetHostPorts([]backend.HostPorts) error { return nil }

func (p *process) Dial(context.Context, uint16) (net.Conn, error) { return nil, errors.ErrUnsupported }
