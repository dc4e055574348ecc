package guest

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/capture"
	"github.com/bulkhead/bulkhead/internal/channel"
)

const (
	channelFD = 3
	maxFrame  = 256 << 20
)

// During init, this goroutine is locked to the main thread, as the steps that
// act on one thread need.
func init() {
	if len(os.Args) == 1 && os.Args[0] == Name && os.Getpid() == 1 {
		g := &guest{}
		if err := g.run(); err != nil && g.gateway != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			_ = g.gateway.Send(channel.New(channel.Failed, g.step, strconv.Itoa(int(errno)), err.Error()))
		}
		os.Exit(0)
	}
}

type guest struct {
	gateway *channel.Conn
	spec    channel.Spec
	step    string
	root    *root
	child   int

	refusals channel.Refusals
}

func (g *guest) run() error {
	g.gateway = channel.Open(channelFD)
	unix.CloseOnExec(channelFD)
	frame, streams, err := g.gateway.Receive(maxFrame)
	if err != nil {
		return err
	}
	if err := adopt(streams); err != nil {
		return err
	}
	if g.spec, err = channel.ParseSpec(frame); err != nil {
		return err
	}
	if err := g.passSockets(); err != nil {
		return err
	}
	if err := g.buildRoot(); err != nil {
		return err
	}
	if err := g.start(); err != nil {
		return err
	}
	go g.reap()
	g.obey()
	return nil
}

// adopt makes the command's standard streams this process's own, for it to inherit.
func adopt(streams channel.Files) error {
	defer streams.Close()
	if len(streams) != 3 {
		return errors.New("the standard streams did not arrive")
	}
	for fd, stream := range streams {
		if err := unix.Dup3(int(stream.Fd()), fd, 0); err != nil {
			return fmt.Errorf("take the standard streams: %w", err)
		}
	}
	return nil
}

func (g *guest) passSockets() error {
	g.step = StepNetwork
	resolver, err := netip.ParseAddr(g.spec.Resolver)
	if err != nil {
		return err
	}
	sockets, err := capture.Open(resolver)
	if err != nil {
		return err
	}
	defer closeAll(sockets)
	return g.gateway.Send(channel.New(channel.Sockets), sockets...)
}

func (g *guest) start() error {
	g.step = StepConfine
	if err := closeInherited(); err != nil {
		return fmt.Errorf("close inherited descriptors: %w", err)
	}
	rules, err := LandlockRules(g.spec.Entries)
	if err != nil {
		return fmt.Errorf("make the Landlock rules: %w", err)
	}
	defer unix.Close(rules)
	if err := dropPrivileges(); err != nil {
		return err
	}
	frame, cgroup, err := g.gateway.Receive(maxFrame)
	if err != nil {
		return err
	}
	defer cgroup.Close()
	unixDenied, err := g.spawn(limits{threads: frame.Int(0), version: frame.Int(1), cgroup: cgroup}, rules)
	if err != nil {
		return err
	}
	// The command alone holds its input and output, so their ends are seen.
	closeAll([]int{0, 1})
	defer closeAll(g.root.measured)
	return g.gateway.Send(channel.New(channel.Started, strconv.FormatBool(unixDenied)), g.root.measured...)
}

func (g *guest) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if pid == g.child {
			_ = unix.Kill(-1, unix.SIGKILL)
			_ = g.gateway.Send(channel.New(channel.Exited, strconv.Itoa(backend.Status(status))))
		}
		if errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

func (g *guest) obey() {
	for {
		frame, _, err := g.gateway.Receive(maxFrame)
		if err == nil && frame.Kind == channel.Dial {
			go g.dial(frame)
			continue
		}
		if err == nil && frame.Kind == channel.Noted {
			g.refusals.Deliver(frame)
			continue
		}
		if err != nil || frame.Kind != channel.Signal {
			return
		}
		switch sig := unix.Signal(frame.Int(0)); sig {
		case unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGWINCH: // a terminal sends these to the whole job
			_ = unix.Kill(-g.child, sig)
		default:
			_ = unix.Kill(g.child, sig)
		}
	}
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// closeInherited closes what Bulkhead's own parent leaked. All that this
// process opened is marked close-on-exec, and that is not.
func closeInherited() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > channelFD {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				unix.Close(fd)
			}
		}
	}
	return err
}
