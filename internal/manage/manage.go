// Package manage gives an agent tools to find, connect and inspect servers.
//
// Whatever connects or widens is put to a person first, and lasts only as long
// as the gateway: no tool writes the config, an override or a lasting approval.
package manage

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/tier"
)

const (
	maxConnected = 32
	maxWorking   = 16 // calls at once, not counting those that wait for a person or for a server's answer
)

// Servers is a set of servers to serve. A config is one.
type Servers interface {
	Names(profile string) ([]string, error)
	Server(name string, grants ...config.Grant) (*manifest.Manifest, error)
}

// Options tie a Manager to its gateway.
type Options struct {
	Host    compartment.Host
	Profile string
	// Serve makes these the gateway's servers. It is never called twice at once.
	Serve  func(Servers) error
	Status func() []status.Server
	// Caveats lists what a person should know of a manifest on this machine. A model is never told.
	Caveats func(*manifest.Manifest) []string
}

// Manager keeps what the agents of one gateway have changed.
type Manager struct {
	opts    Options
	ctx     context.Context
	desk    *consent.Desk
	working chan struct{}

	mu  sync.Mutex
	now roster
}

// New serves nothing until Apply is called. Its work ends with ctx.
func New(ctx context.Context, opts Options) *Manager {
	desk := consent.NewDesk(opts.Host.Dirs.State, opts.Host.Audit, opts.Host.Notify)
	return &Manager{opts: opts, ctx: ctx, desk: desk, working: make(chan struct{}, maxWorking), now: roster{profile: opts.Profile}}
}

// Apply puts a config in force. A change that no longer fits it is dropped, so
// that nothing an agent did can hold up a person's edit.
func (g *Manager) Apply(cfg *config.Config) error {
	return g.change(func(r roster) (roster, error) {
		r.config = cfg
		for name, c := range r.changes {
			if m, err := r.Server(name); !c.off && (err != nil || programOf(m) != c.program) {
				g.opts.Host.Notify(name + ": what was approved for the agent no longer fits the config, and is dropped")
				r = r.without(name)
			}
		}
		return r, nil
	})
}

func (g *Manager) change(edit func(roster) (roster, error)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	next, err := edit(g.now)
	if err == nil {
		err = g.opts.Serve(next)
	}
	if err == nil {
		g.now = next
	}
	return err
}

func (g *Manager) roster() roster {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.now
}

// roster is a config with the agents' changes. It is never changed once made.
type roster struct {
	config  *config.Config
	profile string
	changes map[string]change
}

// change is what agents have done to one server.
type change struct {
	// entry is set for a server that the config doesn't have.
	entry  *config.Entry
	off    bool
	grants []config.Grant
	// approved is what the person last saw, and program what it ran then.
	approved tier.Terms
	program  string
}

func programOf(m *manifest.Manifest) string {
	bare := manifest.Manifest{Command: m.Command, Image: m.Image, Builtin: m.Builtin, Container: manifest.ContainerOptions{Args: m.Container.Args}}
	if m.Remote != nil {
		bare.Remote = &manifest.Remote{URL: m.Remote.URL}
	}
	return bare.Digest()
}

func (r roster) with(name string, c change) roster {
	r = r.without(name)
	r.changes[name] = c
	return r
}

func (r roster) without(name string) roster {
	r.changes = maps.Collect(maps.All(r.changes))
	delete(r.changes, name)
	return r
}

// Names implements Servers.
func (r roster) Names(profile string) ([]string, error) {
	names, err := r.config.Names(profile)
	for _, name := range slices.Sorted(maps.Keys(r.changes)) {
		if r.changes[name].entry != nil {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return r.changes[name].off }), err
}

// Server implements Servers.
func (r roster) Server(name string, grants ...config.Grant) (m *manifest.Manifest, err error) {
	c := r.changes[name]
	if grants = slices.Concat(c.grants, grants); c.entry != nil {
		if m, err = r.config.Try(*c.entry, grants...); err == nil {
			m.Origin.Unsaved = true
		}
	} else {
		m, err = r.config.Server(name, grants...)
	}
	if err == nil && c.approved != nil && (c.entry != nil || tier.Unapproved(m)) {
		if tier.Unapproved(m) {
			m.Trust.Refusal = nil
		}
		tier.Hold(m, []tier.Terms{c.approved})
	}
	return m, err
}

// served returns the manifest of a server that the gateway has now.
func (r roster) served(name string) (*manifest.Manifest, error) {
	if !r.has(name) {
		return nil, refusal("unknown_server", "no server called %.100q is connected; %s lists those that are", name, listTool)
	}
	m, err := r.Server(name)
	if err != nil {
		return nil, fault.New(fault.ExitFailed, "server_unfit", "the entry of %s can't be used here", name).Fix("%s", err.Error())
	}
	return m, nil
}

func (r roster) has(name string) bool {
	names, _ := r.Names(r.profile)
	return slices.Contains(names, name)
}

func refusal(code, format string, args ...any) error {
	return fault.New(fault.ExitFailed, code, format, args...)
}
