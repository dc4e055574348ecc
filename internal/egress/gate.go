// Package egress is a sandbox's one way out. A Gate answers its DNS queries and
// takes its TCP connections; it checks each against the rules, puts it on the
// audit log, and then tunnels it or hands its requests to the broker.
package egress

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/secret"
)

const drainTime = 2 * time.Second

// Config is what a gate is made from. Manifest and Audit are required.
type Config struct {
	Manifest *manifest.Manifest
	// Secrets holds the manifest's secrets, resolved.
	Secrets secret.Set
	Audit   audit.Recorder
	// Notify shows a message to the person. It starts with the server's name.
	Notify func(string)
	// Dirs locates the record of Bulkhead's own listeners.
	Dirs dirs.Dirs
	// Calls holds the tool calls in flight. Without it, there never is one.
	Calls *inflight.Set
	// Witness, if set, hears of each look-up and connection before it goes ahead, and of each refusal.
	Witness func(rule.Verdict)
	// Filtered is set by a caller that sees to the filter of the mode direct. Else that mode is refused.
	Filtered bool
	// Embed is set by the public package alone.
	Embed *Embedding
}

// Embedding adapts a gate to a program that runs the proxy itself. Such a gate never ends TLS.
type Embedding struct {
	// Values holds the manifest's secrets.
	Values map[string]string
	// Ask is a further condition on every connection and request.
	Ask func(context.Context, rule.Target) rule.Verdict
	// Blocked learns of every refusal.
	Blocked func(rule.Verdict)
	// NoUpgrade sends plain HTTP on as it is, and so without a secret.
	NoUpgrade bool
}

// Gate is the way out of one sandbox.
type Gate struct {
	config     Config
	journal    *journal.Journal
	dialer     *dial.Dialer
	transport  *dial.Transport
	broker     broker.Broker
	extraRoots []byte
	machine    *policy.Policy
	// scope is what was intercepted at the start, and authority is nil if that was nothing.
	scope     rule.Scope
	authority *broker.Authority

	rules      atomic.Pointer[rules]
	enacting   sync.Mutex
	perCall    atomic.Bool
	unfollow   func()
	names      names
	relocate   func(netip.Addr, []uint16) netip.Addr
	lastDenied lastQuery
	// sending counts the tunnels that may still have bytes of the sandbox's to pass on.
	sending atomic.Int32

	ctx    context.Context
	cancel context.CancelFunc
	// busy counts what Close waits for.
	busy    sync.WaitGroup
	mu      sync.Mutex
	watches map[*watch]struct{}
	load    map[*limit]int
}

var _ backend.Egress = (*Gate)(nil)

// rules is the part of a gate that an edit replaces.
type rules struct {
	*rule.Policy
	// current names the secrets that are still defined as they were at the start.
	current []string
}

func (r *rules) secrets(req rule.Request) []string {
	return slices.DeleteFunc(r.Secrets(req), func(name string) bool { return !slices.Contains(r.current, name) })
}

// New is cheap: it starts nothing, and makes a CA only if a host is intercepted.
func New(c Config) (*Gate, error) {
	m := c.Manifest
	if c.Audit == nil {
		return nil, errors.New("egress: there is no audit log")
	}
	policy, err := compile(m, c.Filtered)
	if err != nil {
		return nil, err
	}
	g := &Gate{config: c, watches: map[*watch]struct{}{}, load: map[*limit]int{}}
	if m.Network.CA != "" {
		if g.extraRoots, err = trust.Load(m.Network.CA); err != nil {
			return nil, err
		}
	}
	if g.machine, err = config.MachineFor(m); err != nil {
		return nil, err
	}
	current, err := g.addSecrets()
	if err != nil {
		return nil, err
	}
	if g.scope = policy.Intercepted(); !g.scope.Empty() && c.Embed == nil {
		if g.authority, err = broker.NewAuthority(g.scope); err != nil {
			return nil, err
		}
	}
	g.rules.Store(&rules{policy, current})
	g.journal = journal.New(journal.Config{Server: m.Name, Quiet: m.Network.Quiet, Audit: c.Audit, Notify: c.Notify, Mask: c.Secrets.Mask, Calls: c.Calls})
	g.warn(m)
	g.dialer = dial.Under(g.machine, c.Dirs, g.extraRoots).Via(c.Manifest.Network.Proxy)
	g.transport = g.dialer.Transport(keeper{g})
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.unfollow = c.Calls.Follow(g.follow)
	g.enact(nil)
	return g, nil
}

func (g *Gate) warn(m *manifest.Manifest) {
	if narrowed := g.machine.Narrowed(m); narrowed != "" {
		g.journal.Tell(narrowed, narrowed)
	}
	if caveat := rule.Caveat(m); caveat != "" {
		g.journal.Tell(caveat, caveat)
	}
}

func compile(m *manifest.Manifest, filtered bool) (*rule.Policy, error) {
	machine, err := config.MachineFor(m)
	if err == nil {
		err = machine.CheckNetwork(m)
	}
	if err != nil {
		return nil, err
	}
	policy, err := machine.Compile(m)
	if err != nil || m.Network.Mode != manifest.Direct {
		return policy, err
	}
	if !filtered {
		return nil, fault.NoSandbox("not_enforced", "network.mode: direct can be enforced only on a container's link").
			Fix("use isolation: container, as root with a rootful engine; or network.mode: all, which is every outside address over TCP")
	}
	return policy, policy.Filterable()
}

func (g *Gate) addSecrets() (names []string, err error) {
	c := g.config
	for _, name := range slices.Sorted(maps.Keys(c.Manifest.Secrets)) {
		s := c.Manifest.Secrets[name]
		var value broker.Value
		switch {
		case s.Expose:
			continue
		case c.Embed != nil:
			value = broker.Fixed(c.Embed.Values[name])
		case c.Secrets[name] != nil:
			value = c.Secrets[name]
		default:
			return nil, fault.Usage("secret %s has no value", name)
		}
		if err := g.broker.Add(name, s, value); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// HostPorts implements backend.Egress.
func (g *Gate) HostPorts() []backend.HostPorts {
	var ports []backend.HostPorts
	for _, r := range g.rules.Load().HostPorts() {
		ports = append(ports, backend.HostPorts(r))
	}
	return ports
}

// Mark is a point in a gate's history.
type Mark = journal.Mark

// Mark returns the present point, for DenialsSince.
func (g *Gate) Mark() Mark { return g.journal.Mark() }

// DenialsSince returns what was refused after a mark: each thing once, the
// latest 32 at most. A refusal is there before the sandbox learns of it.
func (g *Gate) DenialsSince(m Mark) []rule.Verdict { return g.journal.Since(m) }

// Drain waits a little for what the sandbox wrote just before it ended, which
// without the gate the kernel would still deliver.
func (g *Gate) Drain() {
	for deadline := time.Now().Add(drainTime); g.sending.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// Close ends every connection and writes the counts that are due.
func (g *Gate) Close() error {
	g.unfollow()
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.busy.Wait()
	g.transport.CloseIdleConnections()
	g.journal.Flush()
	return nil
}

// block reports a refusal and returns it as an error.
func (g *Gate) block(v rule.Verdict) error {
	g.witness(v)
	g.journal.Blocked(v)
	if e := g.config.Embed; e != nil {
		e.Blocked(v)
	}
	return v.Err()
}

func (g *Gate) witness(v rule.Verdict) {
	if g.config.Witness != nil {
		g.config.Witness(v)
	}
}

// ask adds an embedding program's word to a verdict on t.
func (g *Gate) ask(ctx context.Context, t rule.Target, v rule.Verdict) rule.Verdict {
	if e := g.config.Embed; e != nil && v.Allowed {
		if answer := e.Ask(ctx, t); !answer.Allowed {
			return answer
		}
	}
	return v
}
