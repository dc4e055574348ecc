package egress

import (
	"context"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Update applies the network rules of an edited manifest, and cuts what they no
// longer allow. On an error nothing changes. The caller then passes HostPorts to
// the backend.
//
// If the edit needs something that a running sandbox can't be given, restart
// says what. The rules apply even so, and what is missing fails closed.
func (g *Gate) Update(m *manifest.Manifest) (restart string, err error) {
	policy, err := compile(m, g.config.Filtered)
	if err != nil {
		return "", err
	}
	started := g.config.Manifest
	if host, more := policy.Intercepted().Beyond(g.scope); more {
		restart = "requests to " + host + " must now be inspected"
	}
	if m.Network.CA != started.Network.CA {
		restart = "network.ca has changed"
	}
	if (m.Network.Mode == manifest.Direct) != (started.Network.Mode == manifest.Direct) {
		restart = "the network mode has changed to or from direct"
	}
	next := &rules{Policy: policy}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		was, existed := started.Secrets[name]
		now := m.Secrets[name]
		was.Hosts, now.Hosts = nil, nil
		if existed && reflect.DeepEqual(was, now) {
			next.current = append(next.current, name)
		} else {
			restart = "secret " + name + " is new or has changed"
		}
	}
	for name, s := range started.Secrets {
		if _, kept := m.Secrets[name]; !kept && s.Expose {
			restart = "the exposed secret " + name + " is gone"
		}
	}
	g.enact(next)
	g.Recheck()
	g.warn(m)
	return restart, nil
}

// watch is something under way, and the condition on which it may go on.
type watch struct {
	check func(*rules) rule.Verdict
	cut   func()
	// upstream marks the far half of something that has a watch of its own.
	upstream bool
}

// Recheck cuts whatever is under way and no longer allowed.
func (g *Gate) Recheck() {
	for _, l := range g.lapsed() {
		if v := l.verdict; !l.upstream || v.Code != rule.CodeOutsideCall {
			v.Reason = "cut after a change of the rules: " + v.Reason
			_ = g.block(v)
		}
		l.cut()
	}
}

type lapse struct {
	*watch
	verdict rule.Verdict
}

// lapsed takes off the list what is no longer allowed, the far halves first. The caller cuts it.
func (g *Gate) lapsed() []lapse {
	var far, near []lapse
	g.mu.Lock()
	watches := slices.Collect(maps.Keys(g.watches))
	g.mu.Unlock()
	for _, w := range watches {
		switch v := w.check(g.rules.Load()); {
		case v.Allowed || !g.forget(w):
		case w.upstream:
			far = append(far, lapse{w, v})
		default:
			near = append(near, lapse{w, v})
		}
	}
	return append(far, near...)
}

// hold judges something, and again at each change of the rules until release is
// called. It is on the list before it is judged, so no change is missed. A
// refusal is reported.
func (g *Gate) hold(w *watch) (v rule.Verdict, release func(), err error) {
	g.mu.Lock()
	g.watches[w] = struct{}{}
	g.mu.Unlock()
	if v = w.check(g.rules.Load()); !v.Allowed {
		g.forget(w)
		return v, nil, g.block(v)
	}
	return v, func() { g.forget(w) }, nil
}

func (g *Gate) forget(w *watch) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, listed := g.watches[w]
	delete(g.watches, w)
	return listed
}

// limit bounds how much of one kind a sandbox has under way, so that it can't
// use up the descriptors and memory that other servers need.
type limit struct {
	what string
	max  int
}

var (
	connections    = &limit{"connections", 1024}
	requests       = &limit{"HTTP requests", 1024}
	lookups        = &limit{"SRV and TXT look-ups", 32}
	addressLookups = &limit{"address look-ups", 256}
)

// CodeTooMany is the code of a refusal because too much is under way at once.
const CodeTooMany = "too_many_at_once"

// enter takes a place under a limit. The context ends with the gate, and Close waits for leave.
func (g *Gate) enter(l *limit, target string) (ctx context.Context, leave func(), err error) {
	g.mu.Lock()
	closed, full := g.ctx.Err() != nil, g.load[l] >= l.max
	if !closed && !full {
		g.load[l]++
		g.busy.Add(1)
	}
	g.mu.Unlock()
	switch {
	case closed:
		return nil, nil, net.ErrClosed
	case full:
		v := rule.Block(target, CodeTooMany, "this server has %d %s open already", l.max, l.what)
		v.Remedy = fmt.Sprintf("it must end some of its %s first", l.what)
		g.journal.Limit(v)
		return nil, nil, v.Err()
	}
	ctx, cancel := context.WithCancel(g.ctx)
	return ctx, func() {
		cancel()
		g.mu.Lock()
		g.load[l]--
		g.mu.Unlock()
		g.busy.Done()
	}, nil
}
