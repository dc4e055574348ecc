package inflight

import "time"

// task is a call that goes on after its answer.
type task struct {
	end      func()
	patience time.Duration
	timer    *time.Timer
}

// Linger leaves a call in flight as a task. End is called at Finish, or after
// patience without a Renew.
func (s *Set) Linger(id string, patience time.Duration, end func()) {
	s.Finish(id) // a server that repeats an id loses the earlier call
	t := &task{end: end, patience: patience}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tasks == nil {
		s.tasks = map[string]*task{}
	}
	s.tasks[id], t.timer = t, time.AfterFunc(patience, func() { s.finish(id, t) })
}

// Renew starts a task's patience afresh.
func (s *Set) Renew(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tasks[id]; t != nil {
		t.timer.Reset(t.patience)
	}
}

// Finish ends a task's call, if there is one.
func (s *Set) Finish(id string) {
	s.mu.Lock()
	t := s.tasks[id]
	s.mu.Unlock()
	if t != nil {
		s.finish(id, t)
	}
}

func (s *Set) finish(id string, t *task) {
	s.mu.Lock()
	if s.tasks[id] == t {
		delete(s.tasks, id)
	}
	t.timer.Stop()
	s.mu.Unlock()
	t.end()
}
