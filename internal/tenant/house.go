// Package tenant gives each user of a shared endpoint a gateway of their own.
// Tenants share no object above the audit log, so none can name another's
// session, request state, task or sandbox.
package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

// maxSuites bounds the tenants that are being served at once.
const maxSuites = 4096

// Gateway serves one tenant.
type Gateway interface {
	transport.Gateway
	// Apply puts a config in force, or else changes nothing.
	Apply(*config.Config) error
	Status() []status.Server
	Close()
}

// Options say how a House makes gateways.
type Options struct {
	// Host is the operator's.
	Host compartment.Host
	// Open makes a gateway that has no servers yet.
	Open func(host compartment.Host, profile string) Gateway
	// Idle is how long an unused session lasts, and a gateway with no session.
	Idle time.Duration
	// Changed is called when the status may have changed.
	Changed func()
}

// House is the endpoint.Door of a config with tenants.
type House struct {
	opts    Options
	roll    atomic.Pointer[roll]
	closing sync.WaitGroup

	mu     sync.Mutex
	closed bool
	suites map[key]*suite
	meters map[string]*meter // by tenant; they outlast suites
}

// suite is a tenant's gateway, opened at the first request.
type suite struct {
	key
	gateway  Gateway
	room     *endpoint.Room
	groups   []config.Group // that have let its user in
	admitted time.Time
}

// Serve tells the gateway who its client is, which approvals are bound to.
func (s *suite) Serve(ctx context.Context, c transport.Client) error {
	return s.gateway.Serve(ctx, client{c, s.name})
}

type client struct {
	transport.Client
	name string
}

func (c client) Identity() (tenant, subject string) { return c.name, c.name }

// NewHouse serves until Close, and closes unused gateways until ctx ends.
func NewHouse(ctx context.Context, cfg *config.Config, opts Options) (*House, error) {
	r, err := newRoll(cfg, nil, opts.Host.Notify)
	if err != nil {
		return nil, err
	}
	h := &House{opts: opts, suites: map[key]*suite{}, meters: map[string]*meter{}}
	h.roll.Store(r)
	go func() {
		for tick := time.Tick(min(max(opts.Idle/4, 10*time.Millisecond), time.Minute)); ; {
			select {
			case <-tick:
				h.sweep()
			case <-ctx.Done():
				return
			}
		}
	}()
	return h, nil
}

// Resource implements endpoint.Door.
func (h *House) Resource() *endpoint.Resource {
	if sso := h.roll.Load().sso; sso != nil {
		return &endpoint.Resource{URL: sso.Resource, Issuer: sso.Issuer, Scopes: sso.Scopes}
	}
	return nil
}

// Admit implements endpoint.Door.
func (h *House) Admit(ctx context.Context, token string) (endpoint.Pass, error) {
	for {
		r := h.roll.Load()
		id, err := r.identify(ctx, token)
		if err != nil {
			return endpoint.Pass{}, err
		}
		room, err := h.enter(r, id)
		if err != nil {
			return endpoint.Pass{}, &endpoint.Denial{Status: http.StatusServiceUnavailable, Err: err}
		}
		if room != nil {
			return endpoint.Pass{Room: room, Expires: id.expires}, nil
		}
	}
}

// enter returns no room if the config has changed since r identified the tenant.
func (h *House) enter(r *roll, id identity) (*endpoint.Room, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.suites[id.key]
	switch {
	case r != h.roll.Load():
		return nil, nil
	case h.closed:
		return nil, errors.New("this gateway is stopping")
	case s == nil && len(h.suites) >= maxSuites:
		return nil, fmt.Errorf("this gateway is serving %d tenants, which is the most; try again later", maxSuites)
	case s == nil:
		host, m := h.hostOf(id)
		s = &suite{key: id.key, gateway: h.opts.Open(host, id.profile)}
		if err := s.gateway.Apply(r.config.ForTenant(id.name)); err != nil {
			h.closing.Go(s.gateway.Close)
			return nil, err
		}
		s.room, h.suites[id.key] = endpoint.NewRoom(s, h.opts.Idle, m), s
	}
	if s.admitted = time.Now(); !slices.Contains(s.groups, id.group) {
		s.groups = append(s.groups, id.group)
	}
	return s.room, nil
}

// hostOf is called with the lock held.
func (h *House) hostOf(id identity) (compartment.Host, *meter) {
	host := HostOf(h.opts.Host, id.name)
	m := h.meters[id.name]
	if m == nil {
		m = newMeter(host.Audit, host.Notify)
		m.set(id.quota)
		h.meters[id.name] = m
	}
	host.Admit = m.sandbox
	return host, m
}

// HostOf gives a tenant its own state folder, and puts its name on all that is said of it.
func HostOf(operator compartment.Host, name string) compartment.Host {
	host := operator
	host.Operator = &operator
	host.Dirs, host.Audit = operator.Dirs.ForTenant(name), stamped{operator.Audit, name}
	host.Notify = func(message string) { operator.Notify("tenant " + name + ": " + message) }
	return host
}

type stamped struct {
	next   audit.Recorder
	tenant string
}

func (s stamped) Record(r audit.Record) error {
	r.Tenant = s.tenant
	return s.next.Record(r)
}

// Apply puts an edited config in force. Whoever has lost a token, a group or a
// profile loses their sessions and sandboxes too.
func (h *House) Apply(cfg *config.Config) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.roll.Load()
	r, err := newRoll(cfg, last, h.opts.Host.Notify)
	if err != nil {
		return err
	}
	h.roll.Store(r)
	for name, m := range h.meters {
		m.set(r.quotaOf(name))
	}
	// A gateway that can't take the edit must not go on under wider rules than the others.
	h.closeIf(func(s *suite) bool { return !r.keeps(last, s) || s.gateway.Apply(cfg.ForTenant(s.name)) != nil })
	return nil
}

func (h *House) sweep() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closeIf(func(s *suite) bool { return time.Since(s.admitted) >= h.opts.Idle && s.room.Unused(h.opts.Idle) })
	present := map[string]bool{}
	for k := range h.suites {
		present[k.name] = true
	}
	maps.DeleteFunc(h.meters, func(name string, m *meter) bool { return !present[name] && m.rested() })
}

// closeIf is called with the lock held.
func (h *House) closeIf(which func(*suite) bool) {
	for k, s := range h.suites {
		if which(s) {
			delete(h.suites, k)
			h.closing.Go(func() {
				s.room.Close()
				s.gateway.Close()
				h.opts.Changed()
			})
		}
	}
}

// Status describes the servers of the tenants that are being served.
func (h *House) Status() []status.Server {
	h.mu.Lock()
	suites := slices.SortedFunc(maps.Values(h.suites), func(a, b *suite) int { return cmp.Compare(a.name, b.name) })
	h.mu.Unlock()
	servers := []status.Server{}
	for _, s := range suites {
		for _, server := range s.gateway.Status() {
			server.Tenant = s.name
			servers = append(servers, server)
		}
	}
	return servers
}

// Close returns once all sandboxes are gone.
func (h *House) Close() {
	h.mu.Lock()
	h.closed = true
	h.closeIf(func(*suite) bool { return true })
	h.mu.Unlock()
	h.closing.Wait()
}
