package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/capture"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	startTimeout  = time.Minute
	maxGuestFrame = 16 << 10
)

// Start implements backend.Backend.
func (Backend) Start(ctx context.Context, spec backend.Spec) (_ backend.Process, err error) {
	if err := supported(spec.Manifest); err != nil {
		return nil, err
	}
	if err := spec.CheckWords(); err != nil {
		return nil, err
	}
	s, err := takeGuest(spec.Manifest.User)
	if err != nil {
		return nil, err
	}
	s.spec = spec
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	abandon := context.AfterFunc(ctx, s.Kill)
	err = s.build(ctx)
	if !abandon() {
		err = fault.NoSandbox("start_abandoned", "the sandbox's start was given up: %w", ctx.Err()).
			Fix("if it took too long, look for a granted folder on a file system that hangs")
	}
	if err != nil {
		s.destroy()
		return nil, err
	}
	go s.supervise()
	return s, nil
}

// build makes the limits and the network while the guest makes its mounts.
func (s *sandbox) build(ctx context.Context) error {
	m := s.spec.Manifest
	// If the guest has failed already, its reason is waiting to be read.
	_ = s.channel.Send(channel.Spec{
		Path: s.spec.Path, Dir: s.spec.View.Dir, Args: s.spec.Args, Env: s.spec.Env, Entries: s.spec.View.Entries,
		ScratchSize: m.Limits.MaxMemory(), Resolver: s.spec.Egress.Resolver().String(),
		Subprocess: m.Subprocess, UnixSockets: m.UnixSockets,
	}.Frame(), int(s.spec.Stdin.Fd()), int(s.spec.Stdout.Fd()), int(s.spec.Stderr.Fd()))
	start, cgroupFiles, err := s.limit(ctx)
	if err != nil {
		return err
	}
	if err := s.connectNetwork(); err != nil {
		return err
	}
	_ = s.channel.Send(start, cgroupFiles...)
	started, measured, err := s.expect(channel.Started)
	if err != nil {
		return err
	}
	s.measured = measured
	if started.Field(0) == "true" && len(m.Sockets) > 0 {
		return fault.NoSandbox("not_enforced", "this system doesn't let Bulkhead check where Unix sockets lead, so it can't grant %s alone", m.Sockets[0]).
			Fix("set unix_sockets: true (--unix-sockets), which also allows those below its other grants")
	} else if started.Field(0) == "true" {
		s.spec.Notify("this system doesn't let Bulkhead check where Unix sockets lead, so the server can make none; unix_sockets: true allows all that it can see")
	}
	return nil
}

// limit returns the Start frame and its files.
func (s *sandbox) limit(ctx context.Context) (_ channel.Frame, files []int, err error) {
	limits := s.spec.Manifest.Limits
	var support cgroup.Support
	version := "1"
	if s.group, support.Lacks = cgroup.New(ctx, cgroupLimits(limits), s.guest.Pid); s.group != nil {
		support.Kind, support.Lacks = s.group.Kind(), s.group.Lacks()
		support.Memory, support.CPU, support.Pids = s.group.Holds()
		dir, entry := s.group.Entry()
		if dir != nil {
			version, entry = "2", []*os.File{dir}
		}
		for _, f := range entry {
			files = append(files, int(f.Fd()))
		}
	}
	if s.means, err = chooseMeans(limits, support, rlimitCountsThreads()); err != nil {
		return channel.Frame{}, nil, err
	}
	threads := 0
	if s.means.pids == byRlimit {
		threads = limits.MaxPids()
	}
	return channel.New(channel.Start, strconv.Itoa(threads), version), files, nil
}

func (s *sandbox) connectNetwork() error {
	_, sockets, err := s.expect(channel.Sockets)
	if err != nil {
		return err
	}
	m := s.spec.Manifest
	online := m.Catalog != nil && m.Catalog.Browser && m.Network.Mode != manifest.None
	if s.capture, err = capture.Attach(sockets, s.spec.Egress, online); err != nil {
		return stepFailed(guest.StepNetwork, err, sysctl)
	}
	// Without capture nothing gets out, which is all that mode none asks.
	err = s.SetHostPorts(s.spec.Egress.HostPorts())
	if errors.Is(err, capture.ErrNoTProxy) && m.Network.Mode == manifest.None {
		return nil
	}
	return err
}

func (s *sandbox) expect(kind channel.Kind) (channel.Frame, channel.Files, error) {
	return expect(s.channel, kind, s.spec.Path)
}

// AwaitStart is for a backend that has a guest.StageName build its view.
func AwaitStart(stage *channel.Conn) error {
	_, _, err := expect(stage, channel.Started, "")
	return err
}

func expect(from *channel.Conn, kind channel.Kind, path string) (channel.Frame, channel.Files, error) {
	frame, files, err := from.Receive(maxGuestFrame)
	switch {
	case err != nil:
		return frame, nil, stepFailed("", fmt.Errorf("the guest ended: %w", err), sysctl)
	case frame.Kind == kind:
		return frame, files, nil
	}
	files.Close()
	failure := guestError{frame.Field(2), unix.Errno(frame.Int(1))}
	if frame.Field(0) == guest.StepExec {
		return frame, nil, backend.CannotExecute(path, failure.errno)
	}
	return frame, nil, stepFailed(frame.Field(0), failure, sysctl)
}

type guestError struct {
	message string
	errno   unix.Errno
}

func (e guestError) Error() string { return e.message }

func (e guestError) Unwrap() error { return e.errno }
