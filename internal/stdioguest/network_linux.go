package stdioguest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
)

const (
	// maxNameListeners is the most that are kept for names. The one that was asked for longest ago gives way.
	maxNameListeners = 1024
	maxDatagram      = 4096
	// flushTime is how long what the command sent last may take to leave, once it has ended.
	flushTime = 2 * time.Second
)

// network leads connections to the gateway from listeners on loopback, as there is no netfilter here.
type network struct {
	session *mux.Session
	open    atomic.Int32 // connections
	sending atomic.Int32 // those whose client has more to say

	refusals channel.Refusals

	mu           sync.Mutex
	names, hosts map[string]net.Listener
	oldest       []string // of names
}

// openNetwork serves no DNS if resolver is empty.
func openNetwork(session *mux.Session, resolver string) (*network, error) {
	n := &network{session: session, names: map[string]net.Listener{}, hosts: map[string]net.Listener{}}
	if resolver == "" {
		return n, nil
	}
	addr, err := netip.ParseAddr(resolver)
	if err != nil {
		return nil, err
	}
	at := netip.AddrPortFrom(addr, 53)
	dns, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
	if err == nil {
		_, err = n.listen(at.String())
	}
	if err != nil {
		return nil, fmt.Errorf("serve DNS: %w", err)
	}
	go n.sendQueries(dns)
	go n.deliverAnswers(dns)
	return n, nil
}

func (n *network) sendQueries(dns *net.UDPConn) {
	for query := make([]byte, maxDatagram); ; {
		if size, from, err := dns.ReadFromUDPAddrPort(query); err == nil {
			_ = n.session.DNS.Send(channel.New(channel.Datagram, from.String(), string(query[:size])))
		}
	}
}

func (n *network) deliverAnswers(dns *net.UDPConn) {
	for {
		frame, err := channel.Read(n.session.DNS, maxFrame)
		if err != nil {
			return
		}
		if to, err := netip.ParseAddrPort(frame.Field(0)); err == nil {
			_, _ = dns.WriteToUDPAddrPort([]byte(frame.Field(1)), to)
		}
	}
}

// listenForName returns an address that the server has taken, if there is one.
func (n *network) listenForName(addresses ...string) (taken string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range addresses {
		if i := slices.Index(n.oldest, address); i >= 0 {
			n.oldest = append(slices.Delete(n.oldest, i, i+1), address)
			continue
		}
		l, err := n.listen(address)
		if err != nil {
			taken = address
			continue
		}
		if len(n.oldest) == maxNameListeners {
			n.names[n.oldest[0]].Close()
			delete(n.names, n.oldest[0])
			n.oldest = n.oldest[1:]
		}
		n.names[address], n.oldest = l, append(n.oldest, address)
	}
	return taken
}

// setHostPorts is listenForName for a whole set. A sandbox may have no IPv6, and that is no fault.
func (n *network) setHostPorts(addresses []string) (taken string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for address, l := range n.hosts {
		if !slices.Contains(addresses, address) {
			l.Close()
			delete(n.hosts, address)
		}
	}
	for _, address := range addresses {
		if n.hosts[address] != nil {
			continue
		}
		if l, err := n.listen(address); err == nil {
			n.hosts[address] = l
		} else if address[0] != '[' || errors.Is(err, unix.EADDRINUSE) {
			taken = address
		}
	}
	return taken
}

func (n *network) listen(address string) (net.Listener, error) {
	dst, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(dst))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := l.AcceptTCP()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil { // out of descriptors, for now
				time.Sleep(10 * time.Millisecond)
				continue
			}
			n.carry(conn, dst)
		}
	}()
	return l, nil
}

// carry starts to relay a connection that was aimed at dst.
func (n *network) carry(conn *net.TCPConn, dst netip.AddrPort) {
	reset := func() {
		_ = conn.SetLinger(0)
		conn.Close()
	}
	if n.open.Add(1) > mux.MaxStreams {
		n.open.Add(-1)
		reset()
		return
	}
	n.sending.Add(1)
	go func() {
		defer n.open.Add(-1)
		defer conn.Close()
		stream, err := n.session.Open()
		if err != nil {
			return // the channel has closed, and the guest is ending
		}
		defer stream.Close()
		var up sync.WaitGroup
		up.Go(func() {
			defer n.sending.Add(-1)
			_ = stream.Send(channel.New(channel.Connect, dst.String()))
			from := &watched{Reader: conn}
			if _, _ = io.Copy(stream, from); errors.Is(from.err, io.EOF) {
				_ = stream.CloseWrite()
			} else if from.err != nil {
				_ = stream.Reset()
			}
		})
		if _, err := io.Copy(struct{ io.Writer }{conn}, stream); err != nil {
			reset()
			_ = stream.Reset()
		}
		_ = conn.CloseWrite()
		up.Wait()
	}()
}

// watched tells a failed read from a failed write: after the second, an answer may still be due.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (n int, err error) {
	n, w.err = w.Reader.Read(p)
	return n, w.err
}

// flush waits for what a command wrote just before it ended.
func (n *network) flush() {
	for end := time.Now().Add(flushTime); n.sending.Load() > 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}
