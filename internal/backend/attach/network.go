package attach

import (
	"net"
	"net/netip"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const maxConnectFrame = 128

func (p *process) openNetwork() error {
	egress := p.spec.Egress
	if egress == nil {
		return nil
	}
	frame, err := hostPortsFrame(egress.HostPorts())
	if err != nil {
		return err
	}
	if len(frame.Fields) > 0 {
		answer, err := p.ask(frame, channel.Listening, maxFrame)
		if err != nil {
			return err
		}
		p.warnIfTaken(answer.Field(0))
	}
	egress.Relocate(p.place)
	go egress.ServeDNS(datagrams{p.session.DNS})
	go p.accept()
	return nil
}

// accept holds a slot for each stream until it is served, even if the guest resets it and opens more.
func (p *process) accept() {
	slots := make(chan struct{}, mux.MaxStreams)
	for {
		slots <- struct{}{}
		stream, err := p.session.Accept()
		if err != nil {
			return
		}
		go func() {
			p.serve(stream)
			<-slots
		}()
	}
}

func (p *process) serve(stream *mux.Stream) {
	_ = stream.SetReadDeadline(time.Now().Add(patience))
	frame, err := channel.Read(stream, maxConnectFrame)
	dst, parseErr := channel.ParseAddress(frame.Field(0))
	if err != nil || parseErr != nil || frame.Kind != channel.Connect {
		_ = stream.Reset()
		return
	}
	_ = stream.SetReadDeadline(time.Time{})
	p.spec.Egress.ServeConn(stream, netip.AddrPortFrom(channel.Outside(dst.Addr()), dst.Port()))
}

// place has the guest listen for a name before the server learns its address.
func (p *process) place(synthetic netip.Addr, ports []uint16) netip.Addr {
	addr, frame := channel.Inside(synthetic), channel.New(channel.Listen)
	for _, port := range ports {
		frame.Fields = append(frame.Fields, netip.AddrPortFrom(addr, port).String())
	}
	p.request(frame)
	return addr
}

// request returns the address that the guest couldn't listen on, if any.
func (p *process) request(frame channel.Frame) (taken string) {
	p.asking.Lock()
	defer p.asking.Unlock()
	defer time.AfterFunc(patience, p.Kill).Stop()
	if p.session.Control.Send(frame) == nil {
		select {
		case taken = <-p.listening:
		case <-p.killed:
		}
	}
	return taken
}

func (p *process) SetHostPorts(ports []backend.HostPorts) error {
	frame, err := hostPortsFrame(ports)
	if err == nil {
		p.warnIfTaken(p.request(frame))
	}
	return err
}

func (p *process) warnIfTaken(address string) {
	if at, err := channel.ParseAddress(address); err == nil {
		p.spec.Notify(at.String() + " is in use inside the sandbox, so it doesn't lead to the host")
	}
}

// hostPortsFrame takes one address for a range of them: the usual one, or else the first.
func hostPortsFrame(ranges []backend.HostPorts) (channel.Frame, error) {
	frame := channel.New(channel.HostPorts)
	for _, r := range ranges {
		addr := netip.AddrFrom4([4]byte{127, 0, 0, 1})
		if !r.Addrs.Contains(addr) {
			addr = r.Addrs.Addr()
		}
		for port := int(r.From); port <= int(r.To); port++ {
			frame.Fields = append(frame.Fields, netip.AddrPortFrom(addr, uint16(port)).String())
		}
		if len(frame.Fields) > channel.MaxHostPorts {
			return frame, fault.NoSandbox("too_many_ports", "this kind of sandbox can lead at most %d ports of localhost to the host", channel.MaxHostPorts/2).
				Fix("narrow the range, or use isolation: native")
		}
	}
	return frame, nil
}

// datagrams is the DNS stream as a net.PacketConn. A client's address is only handed back, never read.
type datagrams struct{ *mux.Stream }

type client string

func (client) Network() string  { return "udp" }
func (c client) String() string { return string(c) }

func (d datagrams) ReadFrom(p []byte) (int, net.Addr, error) {
	frame, err := channel.Read(d.Stream, maxFrame)
	if err != nil || frame.Kind != channel.Datagram {
		d.Close()
		return 0, nil, net.ErrClosed
	}
	return copy(p, frame.Field(1)), client(frame.Field(0)), nil
}

func (d datagrams) WriteTo(p []byte, to net.Addr) (int, error) {
	return len(p), d.Send(channel.New(channel.Datagram, to.String(), string(p)))
}
