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
	"github.com/bulkhead/bulkhead/internal/pin"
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
	Pins     pin.Store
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

// Leaver is a connection that can answer nothing more some time before Receive
// says why, as when a cluster is asked what became of a pod.
type Leaver interface{ Leaving() bool }

// Server is one entry of the config, with its instances.
type Server struct {
	Name  string
	host  Host
	guard *guard.Guard

	mu        sync.Mutex
	manifest  *manifest.Manifest
	edited    chan struct{} // closed when the manifest is replaced
	instances map[*Instance]bool
	spare     *started
}

// started is a process, with the manifest and pins that it started under.
type started struct {
	transport.Server
	manifest *manifest.Manifest
	pins     *pin.Pins
}

// NewServer starts nothing.
func NewServer(host Host, m *manifest.Manifest) *Server {
	s := &Server{Name: m.Name, host: host, manifest: m, edited: make(chan struct{}), instances: map[*Instance]bool{}}
	s.guard = guard.New(guard.Options{
		Log: guard.Log{Server: m.Name, Audit: host.Audit, Notify: host.Notify}, Installs: host.Installs, Pins: host.Pins,
		Approved: func() { s.announce("tools", "prompts") },
	}, m)
	return s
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
func (s *Server) Guard() *guard.Guard { return s.guard }

// Say tells the person something about this server.
func (s *Server) Say(message string) { s.host.Notify(s.Name + ": " + message) }

// Prestart starts the first instance's process now, so that a refusal comes early.
func (s *Server) Prestart(ctx context.Context) error {
	m := s.Manifest()
	conn, err := s.start(ctx, m)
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

func (s *Server) dial(ctx context.Context) (*started, error) {
	s.mu.Lock()
	conn, m := s.spare, s.manifest
	s.spare = nil
	s.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	return s.start(ctx, m)
}

// start reads the pins while the server loads.
func (s *Server) start(ctx context.Context, m *manifest.Manifest) (*started, error) {
	conn, err := s.host.Dial(ctx, m)
	if err != nil {
		return nil, err
	}
	pins, err := s.guard.Open(m)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &started{conn, m, pins}, nil
}

// Update puts an edited manifest in force. Instances take it up as they run
// where they can, and else restart.
func (s *Server) Update(m *manifest.Manifest) manifest.Difference {
	s.mu.Lock()
	old, spare := s.manifest, (*started)(nil)
	difference := old.Compare(m)
	s.manifest = m
	if difference != manifest.Same {
		s.guard.Update(m)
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
	if was, is := old.Tools, m.Tools; was.Only != is.Only || !slices.Equal(was.Allow, is.Allow) || !slices.Equal(was.Deny, is.Deny) {
		s.announce("tools")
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
	sum := status.Server{Name: s.Name, State: status.Idle, Manifest: s.Manifest()}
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
