// Package backend is the interface between a resolved manifest and the means
// that confine it.
package backend

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/view"
)

// Backend runs a command in one kind of isolation.
type Backend interface {
	// Check says how the manifest would be enforced here, or refuses it.
	Check(*manifest.Manifest) (Enforcement, error)
	// Start returns once the command runs. The context bounds the start only.
	Start(context.Context, Spec) (Process, error)
}

// Enforcement says in words what holds each limit.
type Enforcement struct {
	Memory string   `json:"memory"`
	CPU    string   `json:"cpu"`
	Pids   string   `json:"pids"`
	Notes  []string `json:"notes,omitempty"`
}

// Spec is all that a start needs. The caller keeps ownership of the files.
type Spec struct {
	Manifest *manifest.Manifest
	Path     string
	Args     []string
	Env      []string
	// Image is the root of a container. A Path without a slash is looked up there.
	Image string
	// Dirs is for what a backend must keep on disk.
	Dirs   dirs.Dirs
	View   view.View
	Egress Egress
	// Filter is set in the mode direct. The backend calls it with the sandbox's
	// network namespace, and starts the command only if it succeeds.
	Filter func(namespace *os.File) error
	// LimitHit is told the first time that each limit is met.
	LimitHit func(Limit)
	// Notify tells the person how this start differs from the usual.
	Notify func(message string)

	Stdin, Stdout, Stderr *os.File
}

// Process is a running command, with all that it has started.
type Process interface {
	// Signal asks the command itself to handle sig.
	Signal(sig os.Signal) error
	// Kill ends everything in the sandbox.
	Kill()
	// Wait returns the exit status, or 128+n for a signal, once the sandbox
	// is gone. Any number of callers may wait.
	Wait() int
	// SetHostPorts replaces the loopback ports that lead to Egress rather
	// than to the sandbox's own loopback.
	SetHostPorts([]HostPorts) error
	// Dial connects to a TCP port on the sandbox's own loopback. The context bounds the dial only.
	Dial(ctx context.Context, port uint16) (net.Conn, error)
}

// ErrNotListening is Dial's error for a port that takes no connection.
var ErrNotListening = errors.New("nothing listens on that port")

// Limit names a limit as the config does.
type Limit string

// The limits that a sandbox can meet.
const (
	Memory Limit = "memory"
	Pids   Limit = "pids"
)

// Egress is a sandbox's one way out.
type Egress interface {
	// Resolver is the address at which the sandbox expects its DNS server, on port 53.
	Resolver() netip.Addr
	// HostPorts lists the loopback ports that rules open to the host.
	HostPorts() []HostPorts
	// ServeDNS answers queries until conn is closed.
	ServeDNS(conn net.PacketConn)
	// ServeConn takes a TCP connection that the sandbox aimed at dst, and
	// closes it when done. DNS over TCP arrives here too.
	ServeConn(conn net.Conn, dst netip.AddrPort)
	// Refused reports a connection to the sandbox's own loopback that found no
	// listener, and so may have been meant for the host. It is a hint from the guest.
	Refused(dst netip.AddrPort)
	// Relocate is for a sandbox that can't capture every address. Before a name
	// is answered, place gets its address and likely ports, and returns the
	// address to answer with. Call it before anything is served.
	Relocate(place func(addr netip.Addr, ports []uint16) netip.Addr)
}

// HostPorts is a range of ports on loopback addresses.
type HostPorts struct {
	Addrs    netip.Prefix
	From, To uint16
}

// ImagePath is PATH inside an image, where the host's means nothing.
const ImagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
