// Package instance runs the processes of a server for its clients: it starts
// them when needed, greets them in whichever era they speak, and replaces them
// when they crash or their manifest changes.
package instance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/transport"
)

// Host is what all servers of a gateway share.
type Host struct {
	// Dial starts or reaches one instance. The context bounds the start only.
	Dial  func(context.Context, *manifest.Manifest) (transport.Server, error)
	Audit audit.Recorder
	// Notify tells the person something. It makes the text safe to show.
	Notify func(string)
	// Changed is called when a server's status may have changed.
	Changed func()
	// Installs is the folder of the packages that servers run from.
	Installs string
}

// Sandboxed is a connection to a server that runs here, under a policy.
type Sandboxed interface {
	// Update applies a manifest that differs in its network rules alone, and
	// reports whether the server must restart for all of it to hold.
	Update(*manifest.Manifest) (restart bool)
	// Watch returns a function that lists what has been blocked since.
	Watch() (blocked func() []string)
}

// Holder is a connection to a server that must not be stopped for being idle while it holds a client's data.
type Holder interface{ Holding() bool }

// Server is one entry of the config, with its instances.
type Server struct {
	Name string
	host Host

	mu        sync.Mutex
	manifest  *manifest.Manifest
	edited    chan struct{} // closed when the manifest is replaced
	instances map[*Instance]bool
	spare     transport.Server
}

// NewServer starts nothing.
func NewServer(host Host, m *manifest.Manifest) *Server {
	return &Server{Name: m.Name, host: host, manifest: m, edited: make(chan struct{}), instances: map[*Instance]bool{}}
}

// Manifest is the one in force.
func (s *Server) Manifest() *manifest.Manifest {
	m, _ := s.current()
	return m
}

func (s *Server) current() (m *manifest.Manifest, edited <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.manifest, s.edited
}

// Guard checks this server's calls.
func (s *Server) Guard() guard.Guard {
	return guard.Guard{Server: s.Name, Audit: s.host.Audit, Notify: s.host.Notify, Installs: s.host.Installs}
}

// Say tells the person something about this server.
func (s *Server) Say(message string) { s.host.Notify(s.Name + ": " + message) }

// Prestart starts the first instance's process now, so that a refusal comes early.
func (s *Server) Prestart(ctx context.Context) error {
	m := s.Manifest()
	conn, err := s.host.Dial(ctx, m)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.spare = conn
	s.mu.Unlock()
	s.host.Changed()
	if m.IdleTimeout > 0 {
		time.AfterFunc(m.IdleTimeout, s.Close)
	}
	return nil
}

func (s *Server) dial(ctx context.Context) (transport.Server, *manifest.Manifest, error) {
	s.mu.Lock()
	conn, m := s.spare, s.manifest
	s.spare = nil
	s.mu.Unlock()
	if conn != nil {
		return conn, m, nil
	}
	conn, err := s.host.Dial(ctx, m)
	return conn, m, err
}

// Update puts an edited manifest in force. Instances take it up as they run
// where they can, and else restart.
func (s *Server) Update(m *manifest.Manifest) manifest.Difference {
	s.mu.Lock()
	difference, spare := s.manifest.Compare(m), transport.Server(nil)
	s.manifest = m
	if difference != manifest.Same {
		close(s.edited)
		s.edited, spare, s.spare = make(chan struct{}), s.spare, nil
	}
	s.mu.Unlock()
	if spare != nil {
		spare.Close()
	}
	if difference != manifest.Same {
		for _, in := range s.all() {
			in.edited()
		}
	}
	return difference
}

func (s *Server) all() []*Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.instances))
}

// Close stops a process that no instance has taken.
func (s *Server) Close() {
	s.mu.Lock()
	spare := s.spare
	s.spare = nil
	s.mu.Unlock()
	if spare != nil {
		spare.Close()
		s.host.Changed()
	}
}

// Status sums up the instances.
func (s *Server) Status() status.Server {
	sum := status.Server{Name: s.Name, State: status.Idle}
	s.mu.Lock()
	if s.spare != nil {
		sum.State, sum.Instances = status.Running, 1
	}
	s.mu.Unlock()
	rank := []status.State{status.Idle, status.Running, status.Starting, status.Restarting, status.Failed}
	for _, in := range s.all() {
		one := in.status()
		sum.Instances += one.Instances
		sum.Restarts += one.Restarts
		if slices.Index(rank, one.State) > slices.Index(rank, sum.State) {
			sum.State, sum.Error = one.State, one.Error
		}
	}
	return sum
}
