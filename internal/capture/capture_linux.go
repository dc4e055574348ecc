package capture

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
)

// ErrNoTProxy is in the chain of an error from a kernel that can't capture connections.
var ErrNoTProxy = errors.New("the kernel has no nftables tproxy")

// Capture is the gateway's hold on a sandbox's network.
type Capture struct {
	listener net.Listener
	dns      net.PacketConn

	mu     sync.Mutex
	filter *os.File
}

// Attach takes the sockets of Open, sets up the routes, and serves the sandbox
// from egress. TCP is not captured until SetHostPorts. With online, a program
// that judges by its links believes that it is connected.
func Attach(sockets []*os.File, egress backend.Egress, online bool) (_ *Capture, err error) {
	defer func() {
		for i, f := range sockets {
			if i != filterSocket || err != nil {
				f.Close()
			}
		}
	}()
	if len(sockets) != socketCount {
		return nil, errors.New("the guest passed no sockets")
	}
	if err := route(sockets[routeSocket], egress.Resolver()); err != nil {
		return nil, err
	}
	if online {
		// Without veth the sandbox is no weaker, and connections work as before.
		_ = showLink(sockets[routeSocket], egress.Resolver())
	}
	c := &Capture{filter: sockets[filterSocket]}
	if c.listener, err = net.FileListener(sockets[listenerSocket]); err != nil {
		return nil, err
	}
	if c.dns, err = net.FilePacketConn(sockets[dnsSocket]); err != nil {
		c.listener.Close()
		return nil, err
	}
	go egress.ServeDNS(c.dns)
	go c.accept(egress)
	return c, nil
}

func (c *Capture) accept(egress backend.Egress) {
	for {
		conn, err := c.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if local, ok := conn.LocalAddr().(*net.TCPAddr); ok {
			dst := local.AddrPort()
			go egress.ServeConn(conn, netip.AddrPortFrom(dst.Addr().Unmap().WithZone(""), dst.Port()))
		} else {
			conn.Close()
		}
	}
}

// SetHostPorts captures every outside address and these loopback ports, in one step.
func (c *Capture) SetHostPorts(ports []backend.HostPorts) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, err := ruleset(ports)
	if err == nil {
		err = exchange(c.filter, messages...)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) {
		return fmt.Errorf("%w: %w", ErrNoTProxy, err)
	}
	return err
}

// Close stops taking connections and queries.
func (c *Capture) Close() {
	c.listener.Close()
	c.dns.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.filter.Close()
}
