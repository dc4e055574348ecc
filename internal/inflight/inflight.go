// Package inflight knows which tool calls a server is working on. The guard
// says when each begins and ends; the way out opens and closes with them, and
// names them in its records.
package inflight

import (
	"slices"
	"sync"
)

// Call is one tool call.
type Call struct {
	// ID is the call's on the audit log.
	ID   string
	Tool string
	// Network lists the tool's rules as they stood when the call was let through.
	// A later edit can take from them, and adds nothing.
	Network []string
}

// Set holds the calls in flight. The zero value is ready, and nil is always empty.
type Set struct {
	mu        sync.Mutex
	calls     []*Call
	tasks     map[string]*task
	followers []*follower // replaced, never changed
}

type follower struct{ changed func(ended *Call) }

// Begin adds a call. It returns, and so does end, once the followers have acted.
// End may be called more than once.
func (s *Set) Begin(c Call) (end func()) {
	s.mu.Lock()
	s.calls = append(s.calls, &c)
	followers := s.followers
	s.mu.Unlock()
	for _, f := range followers {
		f.changed(nil)
	}
	return func() { s.end(&c) }
}

func (s *Set) end(c *Call) {
	s.mu.Lock()
	i := slices.Index(s.calls, c)
	if i < 0 {
		s.mu.Unlock()
		return
	}
	s.calls = slices.Delete(s.calls, i, i+1)
	followers := s.followers
	s.mu.Unlock()
	for _, f := range followers {
		f.changed(c)
	}
}

// List returns the calls, oldest first.
func (s *Set) List() []*Call {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Follow calls changed after each Begin, with nil, and after each end, with that call.
func (s *Set) Follow(changed func(ended *Call)) (stop func()) {
	if s == nil {
		return func() {}
	}
	f := &follower{changed}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = append(slices.Clip(s.followers), f)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.followers = slices.DeleteFunc(slices.Clone(s.followers), func(other *follower) bool { return other == f })
	}
}
