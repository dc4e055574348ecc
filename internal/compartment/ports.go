package compartment

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/publish"
)

// firstFreePort is the lowest that a native sandbox can bind.
const firstFreePort = 1024

// admitPorts refuses a way in that the manifest's kind of sandbox doesn't have.
func admitPorts(m *manifest.Manifest) error {
	ports, what := m.InsidePorts(), "publish a port"
	if m.Listens != nil {
		what = "run a server that listens"
	}
	switch kind := Isolation(m); {
	case len(ports) == 0:
	case kind == manifest.Process:
		return fault.NoSandbox("not_enforced", "isolation: process can't %s: the command would listen on this machine's own network, for anyone", what).
			Fix("use isolation: auto")
	case kind == manifest.WASM:
		return fault.NoSandbox("not_enforced", "isolation: wasm can't %s: a module has no sockets", what).Fix("run a native build of the server")
	case kind == manifest.Native && slices.Min(ports) < firstFreePort:
		return fault.NoSandbox("not_enforced", "isolation: native lets nothing listen on port %d", slices.Min(ports)).
			Fix("have it listen on a port from %d up, and name that one", firstFreePort)
	}
	return nil
}

// Dial connects to a port on the sandbox's own loopback.
func (c *Compartment) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	select {
	case <-c.started:
		return c.process.Dial(ctx, port)
	default:
		return nil, backend.ErrNotListening
	}
}

// publish opens the manifest's ports, and says which.
func (c *Compartment) publish(m *manifest.Manifest) (opened string, err error) {
	if len(m.Publish) == 0 || m.Origin.Trial {
		return "", nil
	}
	if c.host.Dirs.Tenant != "" {
		return "", fault.NoSandbox("not_enforced", "a tenant's server can't publish a port: whoever connects there is not told apart").Fix("remove publish")
	}
	if !c.host.Publishes {
		c.notify("its ports are not published: only run, serve and exec do that")
		return "", nil
	}
	var words []string
	for _, p := range m.Publish {
		withdraw, err := publish.Open(c.host.Dirs, m.Name, p, c.Dial, func(f *fault.Error) { c.tell(p.Address(), f) })
		if err != nil {
			return "", err
		}
		c.cleanUps, words = append(c.cleanUps, withdraw), append(words, p.String())
	}
	opened = strings.Join(words, ", ")
	c.notify(opened)
	return opened, nil
}

// keepingPorts is a way out that leaves the sandbox the ports that it listens on.
// If a rule led one of them to the host, the gateway would be led there too.
type keepingPorts struct {
	backend.Egress
	own []uint16
}

func (k keepingPorts) HostPorts() []backend.HostPorts {
	ranges := k.Egress.HostPorts()
	for _, port := range k.own {
		var rest []backend.HostPorts
		for _, r := range ranges {
			if r.From < port {
				rest = append(rest, backend.HostPorts{Addrs: r.Addrs, From: r.From, To: min(r.To, port-1)})
			}
			if r.To > port {
				rest = append(rest, backend.HostPorts{Addrs: r.Addrs, From: max(r.From, port+1), To: r.To})
			}
		}
		ranges = rest
	}
	return ranges
}
