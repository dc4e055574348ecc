package egress

import (
	"encoding/binary"
	"net/netip"
	"sync"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// The explicit proxy inside every sandbox.
const (
	ProxyName = "proxy.bulkhead.internal"
	ProxyPort = 3128
)

// Synthetic addresses come from 198.18.0.0/16, which is set aside for
// benchmarks and so shadows nothing real.
const (
	syntheticBase = 198<<24 | 18<<16
	firstName     = syntheticBase + 1<<8
	maxNames      = 1<<16 - 1<<8
)

func addrOf(n uint32) netip.Addr {
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, n)))
}

// Resolver implements backend.Egress.
func (g *Gate) Resolver() netip.Addr { return addrOf(syntheticBase + 1) }

func proxyAddr() netip.Addr { return addrOf(syntheticBase + 2) }

// names gives each name an address. When all are taken, the oldest is given anew.
type names struct {
	mu    sync.Mutex
	index map[rule.Host]uint32
	hosts []rule.Host
	next  uint32
}

func (n *names) addr(h rule.Host) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	i, known := n.index[h]
	if !known {
		if n.index == nil {
			n.index = map[rule.Host]uint32{}
		}
		if i = n.next; len(n.hosts) < maxNames {
			n.hosts = append(n.hosts, h)
		} else {
			delete(n.index, n.hosts[i])
		}
		n.hosts[i], n.index[h], n.next = h, i, (i+1)%maxNames
	}
	return addrOf(firstName + i)
}

// target returns the name behind a synthetic address, and any other address as it is.
func (n *names) target(dst netip.AddrPort) rule.Target {
	t := rule.TargetOf(dst)
	if addr := dst.Addr().Unmap(); addr.Is4() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if i := binary.BigEndian.Uint32(addr.AsSlice()) - firstName; i < uint32(len(n.hosts)) {
			t.Host = n.hosts[i]
		}
	}
	return t
}
