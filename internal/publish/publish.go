// Package publish forwards ports of the host's loopback into sandboxes. Such a
// port is one of Bulkhead's own listeners, so no sandbox can be led to it.
package publish

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/splice"
)

const (
	// maxConnections is the most that one port carries at once. Further ones are reset.
	maxConnections = 256
	dialTimeout    = 15 * time.Second
	// lingering is how long what a sandbox sent last may take to leave, once it has ended.
	lingering = 2 * time.Second
)

// Dial connects to a port in a sandbox.
type Dial func(ctx context.Context, port uint16) (net.Conn, error)

// owner is one server of one tenant. All its instances share a port.
type owner struct {
	state, server string
	host          uint16
}

type port struct {
	listener net.Listener
	// instances is in order of age, and the oldest gets the connections.
	instances []*instance
}

type instance struct {
	dial    func(context.Context) (net.Conn, error)
	full    func(*fault.Error)
	told    bool
	ctx     context.Context
	carried sync.WaitGroup
}

var (
	mu    sync.Mutex
	ports = map[owner]*port{}
)

// Open leads a port to a sandbox until withdraw is called. While an older
// instance of the same server has the port, this one stands in line.
// full is told of the first connection that is one too many.
func Open(d dirs.Dirs, server string, p manifest.Published, dial Dial, full func(*fault.Error)) (withdraw func(), err error) {
	mu.Lock()
	defer mu.Unlock()
	key := owner{d.State, server, p.Host}
	shared := ports[key]
	if shared == nil {
		l, err := listeners.Listen(d, p.Address())
		if err != nil {
			return nil, fault.NoSandbox("port_unavailable", "port %d can't be published: %w", p.Host, err).
				Fix("stop what listens there, or publish another port of this machine as PORT:%d", p.Inside)
		}
		shared = &port{listener: l}
		ports[key] = shared
		go shared.accept()
	}
	ctx, cut := context.WithCancel(context.Background())
	in := &instance{ctx: ctx, full: full, dial: func(ctx context.Context) (net.Conn, error) { return dial(ctx, p.Inside) }}
	shared.instances = append(shared.instances, in)
	return func() {
		mu.Lock()
		shared.instances = slices.DeleteFunc(shared.instances, func(other *instance) bool { return other == in })
		if len(shared.instances) == 0 {
			shared.listener.Close()
			delete(ports, key)
		}
		mu.Unlock()
		defer cut()
		defer time.AfterFunc(lingering, cut).Stop()
		in.carried.Wait()
	}, nil
}

func (p *port) accept() {
	slots := make(chan struct{}, maxConnections)
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		mu.Lock()
		switch {
		case len(p.instances) == 0:
			splice.Reset(client)
		case len(slots) == maxConnections:
			p.instances[0].turnAway(client)
		default:
			slots <- struct{}{}
			in := p.instances[0]
			in.carried.Go(func() {
				in.carry(client)
				<-slots
			})
		}
		mu.Unlock()
	}
}

// turnAway reports once, so that a flood of connections is not one of records.
func (in *instance) turnAway(client net.Conn) {
	defer splice.Reset(client)
	if !in.told {
		in.told = true
		f := fault.New(fault.ExitFailed, "too_many_at_once", "%s carries %d connections, and resets further ones", client.LocalAddr(), maxConnections)
		in.carried.Go(func() { in.full(f.Fix("have its clients close some")) })
	}
}

func (in *instance) carry(client net.Conn) {
	defer client.Close()
	ctx, cancel := context.WithTimeout(in.ctx, dialTimeout)
	defer cancel()
	server, err := in.dial(ctx)
	if err != nil {
		splice.Reset(client)
		return
	}
	defer server.Close()
	defer context.AfterFunc(in.ctx, func() {
		client.Close()
		server.Close()
	})()
	splice.Join(client, server)
}
