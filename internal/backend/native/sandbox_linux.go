package native

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/capture"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// sandbox is the gateway's side of a running guest.
type sandbox struct {
	spec     backend.Spec
	guest    *os.Process
	channel  *channel.Conn
	capture  *capture.Capture
	group    *cgroup.Group
	means    means
	measured channel.Files
	dials    dials

	done   chan struct{}
	status int
}

func (s *sandbox) supervise() {
	defer close(s.done)
	stopWatching := s.watch()
	s.status = s.listen()
	stopWatching()
	s.destroy()
}

// listen returns the command's exit status. If the guest ends first, the kernel has killed the command.
func (s *sandbox) listen() int {
	for {
		frame, files, err := s.channel.Receive(maxGuestFrame)
		if err == nil && frame.Kind == channel.Dialled {
			s.dials.deliver(frame.Int(0), files)
			files.Close()
			continue
		}
		files.Close()
		if status := frame.Int(0); err == nil && frame.Kind == channel.Exited && status >= 0 && status <= 255 {
			return status
		}
		dst, parseErr := channel.ParseAddress(frame.Field(0))
		if err != nil || frame.Kind != channel.Refused || parseErr != nil {
			return 128 + int(syscall.SIGKILL)
		}
		s.spec.Egress.Refused(dst)
		_ = s.channel.Send(channel.New(channel.Noted, frame.Field(1)))
	}
}

// destroy returns once no process of the sandbox is left: the kernel ends
// them all before it reports the end of PID 1.
func (s *sandbox) destroy() {
	s.Kill()
	s.channel.Close()
	s.measured.Close()
	if s.capture != nil {
		s.capture.Close()
	}
	_, _ = s.guest.Wait()
	if s.group != nil {
		_ = s.group.Close() // what is left is swept by a later start
	}
}

func (s *sandbox) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return fmt.Errorf("unknown signal %v", sig)
	}
	return s.channel.Send(channel.New(channel.Signal, strconv.Itoa(int(number))))
}

func (s *sandbox) Kill() { _ = s.guest.Kill() }

func (s *sandbox) Wait() int {
	<-s.done
	return s.status
}

func (s *sandbox) SetHostPorts(ports []backend.HostPorts) error {
	err := s.capture.SetHostPorts(ports)
	if errors.Is(err, capture.ErrNoTProxy) {
		return fault.NoSandbox("no_tproxy", "network rules can't be enforced: %w", err).
			Fix("load the module (sudo modprobe nft_tproxy), or run without network")
	} else if err != nil {
		return fault.NoSandbox("no_capture", "can't lead the sandbox's connections to the gateway: %w", err).Fix(seeDoctor)
	}
	return nil
}
