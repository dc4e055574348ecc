package compartment

import (
	"context"
	"net"
	"net/netip"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// network is a sandbox's way out, and the files that tell it so.
type network struct {
	egress backend.Egress
	files  map[string]string
}

// openNetwork adds the variables that the way out needs to env.
func (c *Compartment) openNetwork(_ context.Context, m *manifest.Manifest, _ environ.Env) (*network, error) {
	if m.Network.Mode != manifest.None {
		return nil, fault.NoSandbox("not_enforced", "this version of Bulkhead can't enforce network rules").Fix("remove them")
	}
	return &network{egress: closed{}}, nil
}

// closed lets nothing out.
type closed struct{}

func (closed) Resolver() netip.Addr                      { return netip.AddrFrom4([4]byte{198, 18, 0, 1}) }
func (closed) HostPorts() []backend.HostPorts            { return nil }
func (closed) ServeDNS(net.PacketConn)                   {}
func (closed) ServeConn(conn net.Conn, _ netip.AddrPort) { conn.Close() }
func (closed) Refused(netip.AddrPort)                    {}
