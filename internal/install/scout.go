package install

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const probeLimit = time.Minute

// scout asks the registries where their files are, over connections that are
// screened and recorded as a sandbox's would be.
type scout struct {
	*job
	dialer     *dial.Dialer
	configured []rule.Target
	purpose    string

	mu sync.Mutex
	// A registry can send the install no further inward than it is itself.
	inward, loopback bool
}

func (s *scout) openFileHosts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	transport := s.dialer.Transport(s)
	defer transport.CloseIdleConnections()
	prober := registry.Prober{Config: s.config, Transport: transport}
	// A source has no page there, so one of the packages that it needs stands in.
	line := launcher.Line{Ecosystem: s.line.Ecosystem}
	line.Packages = slices.DeleteFunc(slices.Clone(s.packages), func(p launcher.Package) bool { return p.Source.URL != "" })
	for _, source := range s.sources {
		if source.needs != "" {
			line.Packages = append(line.Packages, launcher.Package{Name: source.needs})
		}
	}
	if len(line.Packages) == 0 && line.Ecosystem == launcher.Python {
		line.Packages = []launcher.Package{{Name: "pip"}}
	}
	links, err := prober.FileHosts(ctx, &line)
	s.admitAll(&s.network, links)
	return err
}

func (s *scout) admitAll(n *manifest.Network, links []*url.URL) {
	for _, link := range links {
		if t, err := registry.Target(link); err == nil && rule.DefaultPort(link.Scheme) != 0 {
			s.admit(n, t)
		}
	}
}

func (s *scout) admit(n *manifest.Network, t rule.Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	addr, literal := t.Host.Addr()
	switch {
	case slices.Contains(s.configured, t):
		open(n, t, true)
	case t.Host.Metadata(), t.Host.Loopback() && !s.loopback, literal && rule.Classify(addr) != rule.Outside && !s.inward:
	default:
		open(n, t, s.inward)
	}
}

// Order implements dial.Gatekeeper.
func (s *scout) Order(t rule.Target, plain bool) dial.Order {
	return dial.Order{Target: t, Plain: plain, Screen: func(addr netip.Addr, own rule.Own) rule.Verdict {
		policy, err := s.policy(t)
		if err != nil {
			return rule.Block(t.String(), rule.CodeNotAllowed, "%s", fault.From(err).Reason)
		}
		if class := rule.Classify(addr); class != rule.Outside && slices.Contains(s.configured, t) {
			s.mu.Lock()
			s.inward, s.loopback = true, s.loopback || class == rule.Loopback
			s.mu.Unlock()
		}
		return policy.Address(t, addr, own)
	}}
}

func (s *scout) policy(t rule.Target) (*rule.Policy, error) {
	m := &manifest.Manifest{Origin: manifest.Origin{Install: true}, Network: manifest.Network{Mode: manifest.Allowlist}}
	s.admit(&m.Network, t)
	machine, err := config.Machine()
	if err != nil {
		return nil, err
	}
	return machine.Compile(m)
}

// Route implements dial.Gatekeeper.
func (s *scout) Route(ctx context.Context, o dial.Order) (*dial.Route, error) {
	var route *dial.Route
	policy, err := s.policy(o.Target)
	if err == nil {
		err = policy.Connect(o.Target).Err()
	}
	if err == nil {
		route, err = s.dialer.Route(ctx, o)
	}
	record := audit.Record{Server: s.name(), Event: audit.EgressAllowed, Target: o.Target.String(), Code: rule.CodeAllowed, Reason: s.purpose}
	if blocked, ok := errors.AsType[*rule.Blocked](err); ok {
		v := blocked.Verdict
		record.Event, record.Code, record.Reason, record.Remedy = audit.EgressBlocked, v.Code, v.Reason, v.Remedy
	} else if err != nil {
		return nil, err
	}
	return route, cmp.Or(s.host.Audit.Record(record), err)
}

// Open implements dial.Gatekeeper.
func (s *scout) Open(ctx context.Context, o dial.Order) (net.Conn, error) {
	route, err := s.Route(ctx, o)
	if err != nil {
		return nil, err
	}
	return route.Dial(ctx)
}
