// Package gateway puts servers behind one endpoint, for clients of either protocol era.
//
// A session reads one client. Its seat picks a view for each request, by era and
// capabilities. A view is either one server's instance, whose names pass
// unchanged, or a hub over the instances of all servers.
package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/hub"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/transport"
)

// Gateway implements transport.Gateway.
type Gateway struct {
	host instance.Host
	// only is the server of a gateway that has one and no prefix. Else records is set.
	only    *instance.Server
	records *hub.Records
	shared  *seat
	front   func(exchange.Peer) exchange.Peer

	mu      sync.Mutex
	servers []*instance.Server
	hubs    map[*hub.Hub]bool
}

// One starts a server, and makes a gateway that is that server. Over stdio, the
// client is served until the server ends.
func One(ctx context.Context, host instance.Host, m *manifest.Manifest) (*Gateway, error) {
	g := &Gateway{host: host, only: instance.NewServer(host, m)}
	g.servers, g.shared = []*instance.Server{g.only}, g.newSeat(nil)
	return g, g.only.Prestart(ctx)
}

// Many makes a gateway with no servers yet: see Update. It keeps their lists in listsDir.
func Many(host instance.Host, listsDir string) *Gateway {
	g := &Gateway{host: host, records: &hub.Records{Dir: listsDir}, hubs: map[*hub.Hub]bool{}}
	g.shared = g.newSeat(nil)
	return g
}

// Serve implements transport.Gateway.
func (g *Gateway) Serve(ctx context.Context, c transport.Client) error {
	s := newSession(c, g.guard().Block)
	if c.Kind() == transport.Stateless {
		return s.run(ctx, g.shared, func() {})
	}
	own := g.newSeat(s)
	if g.only != nil && c.Kind() == transport.Stdio {
		own.prestart()
	}
	return s.run(ctx, own, own.close)
}

// guard records the calls that reach no server.
func (g *Gateway) guard() guard.Log {
	if g.only != nil {
		return g.only.Guard().Log
	}
	return guard.Log{Audit: g.host.Audit, Notify: g.host.Notify}
}

// open makes a view for a session, or for all stateless clients if that is nil.
func (g *Gateway) open(s *session) view {
	var client exchange.Peer = exchange.Funcs{}
	if s != nil {
		client = s.peer("")
	}
	if g.only != nil {
		opts := instance.Options{Client: client, Shared: s == nil, Alone: true}
		// A remote server has no end of its own: a lost connection is made again.
		if s != nil && s.client.Kind() == transport.Stdio && g.only.Manifest().Remote == nil {
			opts.Once, opts.Failed = true, s.end
		}
		return g.only.New(opts)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	h := hub.New(hub.Options{Client: client, Shared: s == nil, Records: g.records, Guard: g.guard()}, g.servers)
	g.hubs[h] = true
	return g.withFront(trackedHub{h, g})
}

// trackedHub is a hub that is told of edits until it is closed.
type trackedHub struct {
	*hub.Hub
	g *Gateway
}

func (t trackedHub) Close() {
	t.g.mu.Lock()
	delete(t.g.hubs, t.Hub)
	t.g.mu.Unlock()
	t.Hub.Close()
}

// Update makes these the servers, and disturbs only those that changed. It is
// called from one goroutine. A gateway from One keeps its server's name.
func (g *Gateway) Update(manifests []*manifest.Manifest) {
	defer g.host.Changed()
	old := map[string]*instance.Server{}
	for _, s := range g.all() {
		old[s.Name] = s
	}
	var servers []*instance.Server
	for _, m := range manifests {
		s := old[m.Name]
		if s == nil {
			servers = append(servers, instance.NewServer(g.host, m))
			continue
		}
		servers = append(servers, s)
		switch s.Update(m) {
		case manifest.ToolsOnly:
			s.Say("its tool rules have changed")
		case manifest.NetworkOnly:
			s.Say("its network rules have changed")
		case manifest.Different:
			s.Say("its entry has changed, so it restarts if it is running")
		}
	}
	g.mu.Lock()
	g.servers = servers
	hubs := slices.Collect(maps.Keys(g.hubs))
	g.mu.Unlock()
	for _, h := range hubs {
		h.Update(servers)
	}
}

func (g *Gateway) all() []*instance.Server {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.servers
}

// Status describes each server.
func (g *Gateway) Status() []status.Server {
	servers := []status.Server{}
	for _, s := range g.all() {
		servers = append(servers, s.Status())
	}
	return servers
}

// Close stops what is still running, once no client is being served.
func (g *Gateway) Close() {
	g.shared.close()
	if g.only != nil {
		g.only.Close()
	} else {
		g.records.Flush()
	}
}
