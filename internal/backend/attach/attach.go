// Package attach is the gateway's side of a guest that speaks over its standard
// input and output. A backend builds a sandbox whose PID 1 is a Linux build of
// Bulkhead with the one argument GuestArg, and hands Start its pipes:
//
//	carrier, err := attach.Spawn(exec.Command("runsc", "run", id), forceRemoval)
//	...
//	process, err := attach.Start(ctx, carrier, spec, attach.Options{Verify: verify})
//
// The sandbox needs /proc, a loopback on which any user may bind low ports, no
// capabilities, and the resolver of ResolvConf. Nothing that the guest says
// after Verify is trusted.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/stdioguest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/view"
)

const (
	// GuestArg makes Bulkhead the guest.
	GuestArg = stdioguest.Arg
	// CodeNoGuest is the code of a start that failed before the guest spoke. The reason holds the carrier's last words.
	CodeNoGuest = "sandbox_not_started"

	startTimeout = 2 * time.Minute
	maxFacts     = 16 << 20
	maxFrame     = 16 << 10
	maxMessage   = 500
)

// Carrier is whatever holds the guest's standard input and output.
type Carrier interface {
	// Close closes both, and interrupts reads and writes. The guest ends on that.
	io.ReadWriteCloser
	// End is called once, after Close. It returns when the sandbox is gone, with any complaint of the runtime's.
	End() (lastWords string)
}

// Options are what differs between sandboxes.
type Options struct {
	// Entries is the view as the backend built it. The guest writes each File
	// entry, so those must lie in a Scratch; it reports on the rest, and lets
	// the command write only to those that are Writable.
	Entries []view.Entry
	// User, unless the manifest names one, is the uid that a guest of uid 0 gives the command, in a user namespace.
	User int
	// Verify is called while the sandbox holds only the guest. An error refuses the start.
	Verify func(channel.Facts) (channel.Launch, error)
}

// ResolvConf is the sandbox's /etc/resolv.conf.
func ResolvConf(e backend.Egress) string {
	return "nameserver " + channel.Inside(e.Resolver()).String() + "\n"
}

// DeniesUnixSockets reports whether a server with this view can make no Unix
// sockets: the guest can't tell its own from those in a folder of the host's.
func DeniesUnixSockets(spec backend.Spec) bool {
	return !spec.Manifest.UnixSockets && slices.ContainsFunc(spec.View.Entries, func(e view.Entry) bool {
		return e.Kind == view.Bind && e.Dir && !e.Private
	})
}

// Start returns once the command runs. It owns the carrier, and has ended it if it fails.
// With no Egress in the spec, the guest leaves the sandbox's network alone.
func Start(ctx context.Context, carrier Carrier, spec backend.Spec, opts Options) (backend.Process, error) {
	p := newProcess(carrier, spec)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	abandon := context.AfterFunc(ctx, p.Kill)
	err := p.start(opts)
	if !abandon() {
		err = fault.NoSandbox("start_abandoned", "the sandbox's start was given up: %w", ctx.Err()).
			Fix("if it took too long, check that the container engine or the cluster answers")
	}
	if err == nil {
		go p.supervise()
		return p, nil
	}
	p.Kill()
	lastWords := carrier.End()
	if _, worded := errors.AsType[*fault.Error](err); worded {
		return nil, err
	}
	code := "sandbox_failed"
	if p.session == nil {
		code = CodeNoGuest
	}
	if lastWords == "" {
		lastWords = "its guest ended: " + err.Error()
	}
	return nil, fault.NoSandbox(code, "the sandbox didn't start: %s", lastWords).Fix("see what this machine can do: bulkhead doctor")
}

func (p *process) start(opts Options) (err error) {
	spec, m := p.spec, p.spec.Manifest
	if err := spec.CheckWords(); err != nil {
		return err
	}
	greeting := make([]byte, len(channel.Greeting))
	if _, err := io.ReadFull(p.carrier, greeting); err != nil {
		return err
	} else if string(greeting) != channel.Greeting {
		return fault.NoSandbox("wrong_guest", "the sandbox said %q, which is not this version's guest", greeting).
			Fix("install Bulkhead again, so that its guest is of the same version")
	}
	if p.session, err = mux.Gateway(p.carrier); err != nil {
		return err
	}
	build := channel.Spec{Path: spec.Path, Dir: spec.View.Dir, Args: spec.Args, Env: spec.Env, Entries: opts.Entries,
		User: cmp.Or(m.User, opts.User), Subprocess: m.Subprocess, UnixSockets: !DeniesUnixSockets(spec)}
	if spec.Egress != nil {
		build.Resolver = channel.Inside(spec.Egress.Resolver()).String()
	}
	ready, err := p.ask(build.Frame(), channel.Ready, maxFacts)
	if err != nil {
		return err
	}
	facts, err := channel.ParseFacts(ready, len(opts.Entries))
	if err != nil {
		return err
	}
	launch, err := opts.Verify(facts)
	if err != nil {
		return err
	}
	if err := p.openNetwork(); err != nil {
		return err
	}
	launch.OneOutput = spec.Stdout == spec.Stderr
	if _, err := p.ask(launch.Frame(), channel.Started, maxFrame); err != nil {
		return err
	}
	return p.relayStreams()
}

// ask is for the start, when nothing else reads the control stream.
func (p *process) ask(question channel.Frame, want channel.Kind, limit int) (channel.Frame, error) {
	if err := p.session.Control.Send(question); err != nil {
		return channel.Frame{}, err
	}
	for {
		answer, err := channel.Read(p.session.Control, limit)
		switch {
		case err != nil || answer.Kind == want:
			return answer, err
		case answer.Kind == channel.Refused: // the command can be quicker than the news of its start
			p.heed(answer)
		case answer.Kind != channel.Failed:
			return answer, fmt.Errorf("it sent a frame of kind %d out of turn", answer.Kind)
		case answer.Field(0) == guest.StepExec:
			return answer, p.cannotExecute(answer)
		default:
			return answer, fault.NoSandbox("sandbox_failed", "the sandbox can't be confined: %s", text.Line(text.Cut(answer.Field(2), maxMessage))).
				Fix("see what this machine can do: bulkhead doctor")
		}
	}
}

func (p *process) cannotExecute(failed channel.Frame) error {
	const linuxENOENT = 2
	switch {
	case p.spec.Image == "" || slices.ContainsFunc(p.spec.View.Entries, func(e view.Entry) bool { return e.Path == p.spec.Path }):
		return backend.CannotExecute(p.spec.Path, syscall.Errno(failed.Int(1)))
	case failed.Int(1) == linuxENOENT:
		return fault.New(fault.ExitNotFound, "command_not_found", "%s: no such command in the image %s", p.spec.Path, p.spec.Image).
			Fix("use an image that has it (--image), or give the path of a script or a static Linux program on this machine")
	}
	return backend.CannotExecute(p.spec.Path, errors.New(text.Line(text.Cut(strings.TrimPrefix(failed.Field(2), "execute: "), maxMessage))))
}
