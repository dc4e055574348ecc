package gateway

import (
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxViews bounds the sets of client capabilities that are served at once.
const maxViews = 16

// view is the servers as clients of one era and one set of capabilities see them.
type view interface {
	exchange.Peer
	// Start starts what would else wait for the first call.
	Start()
	// Stateless reports whether the view suits modern clients of any capabilities.
	Stateless() bool
	Close()
}

// seat holds the views of one session, or of all stateless clients. A legacy
// server learns a client's capabilities once, so each set needs its own.
type seat struct {
	open func() view

	mu      sync.Mutex
	legacy  view
	modern  []*modernView // the last used comes last
	spare   view          // started before the client has spoken
	closed  bool
	closing sync.WaitGroup
}

type modernView struct {
	view
	capabilities, canonical string
	calls                   int  // open ones
	used                    bool // for more than server/discover
}

func (g *Gateway) newSeat(s *session) *seat {
	return &seat{open: func() view { return g.open(s) }}
}

func (s *seat) prestart() {
	s.spare = s.open()
	s.spare.Start()
}

// take returns a view that nobody has used. The caller holds the lock.
func (s *seat) take() view {
	v := s.spare
	if s.spare = nil; v == nil {
		v = s.open()
	}
	return v
}

// Call hands a request to its view.
func (s *seat) Call(c *exchange.Call) {
	v, release, err := s.choose(c.Request)
	if err != nil {
		c.Reply(nil, err)
		return
	}
	if release == nil {
		v.Call(c)
		return
	}
	v.Call(c.Via(c.Request, func(response *wire.Message, err error) {
		release()
		c.Reply(response, err)
	}))
}

func (s *seat) choose(m *wire.Message) (v view, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, nil, ErrClientGone
	case s.legacy != nil:
		return s.legacy, nil, nil
	case !m.Modern() && m.Method != "initialize" && len(s.modern) > 0:
		// A modern client's stray request, such as a ping, is no cause to start more.
		return s.modern[len(s.modern)-1], nil, nil
	case !m.Modern():
		// A client that probed and then fell back has no more use for its first view.
		s.retire(func(v *modernView) bool { return !v.used })
		s.legacy = s.take()
		return s.legacy, nil, nil
	}
	chosen, err := s.chooseModern(m.Meta(wire.MetaCapabilities))
	if err != nil {
		return nil, nil, err
	}
	chosen.calls++
	chosen.used = chosen.used || m.Method != "server/discover"
	return chosen, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		chosen.calls--
	}, nil
}

func (s *seat) chooseModern(capabilities wire.Value) (*modernView, error) {
	i := slices.IndexFunc(s.modern, func(v *modernView) bool { return v.Stateless() })
	if i < 0 {
		i = slices.IndexFunc(s.modern, func(v *modernView) bool { return v.capabilities == string(capabilities) })
	}
	canonical := ""
	if i < 0 {
		canonical = capabilities.Canonical()
		i = slices.IndexFunc(s.modern, func(v *modernView) bool { return v.canonical == canonical })
	}
	if i >= 0 {
		v := s.modern[i]
		s.modern = append(slices.Delete(s.modern, i, i+1), v)
		return v, nil
	}
	s.retire(func(v *modernView) bool { return len(s.modern) >= maxViews && v.calls == 0 })
	if len(s.modern) >= maxViews {
		return nil, fault.New(fault.ExitFailed, "too_many_clients", "clients with %d other sets of capabilities are being served", maxViews).Fix("try again later")
	}
	v := &modernView{view: s.take(), capabilities: string(capabilities), canonical: canonical}
	s.modern = append(s.modern, v)
	return v, nil
}

// retire closes modern views, the least recently used first. The caller holds the lock.
func (s *seat) retire(which func(*modernView) bool) {
	for _, v := range slices.Clone(s.modern) {
		if which(v) {
			s.modern = slices.DeleteFunc(s.modern, func(other *modernView) bool { return other == v })
			s.closing.Go(v.Close)
		}
	}
}

// Notify hands a notification to the view that the client last used.
func (s *seat) Notify(m *wire.Message) {
	s.mu.Lock()
	v := s.legacy
	if v == nil && len(s.modern) > 0 {
		v = s.modern[len(s.modern)-1]
	} else if v == nil {
		v = s.spare
	}
	s.mu.Unlock()
	if v != nil {
		v.Notify(m)
	}
}

// close returns once the seat's servers are gone.
func (s *seat) close() {
	s.mu.Lock()
	s.closed = true
	s.retire(func(*modernView) bool { return true })
	for _, v := range []view{s.legacy, s.spare} {
		if v != nil {
			s.closing.Go(v.Close)
		}
	}
	s.mu.Unlock()
	s.closing.Wait()
}
