package instance

import (
	"context"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// drainPatience is how long open calls may hold up a restart for an edit.
const drainPatience = 10 * time.Second

// follow applies edits to a running process, even one that is stuck in its
// handshake. The channel is closed when it has to be replaced.
func (in *Instance) follow(ctx context.Context, l *link, m *manifest.Manifest) <-chan struct{} {
	outdated := make(chan struct{})
	_, first := in.server.current()
	l.edited.Store(&first)
	go func() {
		for {
			next, edited := in.server.current()
			if !in.apply(l, m, next) {
				close(outdated)
				if !in.Running() {
					l.end(errOutdated)
					l.conn.Close()
				}
				in.followOutdated(ctx, l, m, next)
				return
			}
			m = next
			if *l.edited.Swap(&edited) != edited {
				in.poke() // for the calls that it has held back
			}
			select {
			case <-edited:
			case <-ctx.Done():
				return
			}
		}
	}()
	return outdated
}

// holdsBack reports whether a call must wait until the process has taken up an edit,
// or has been replaced for it. A later round of a call belongs to this process.
func (l *link) holdsBack(c *exchange.Call) bool {
	select {
	case <-*l.edited.Load():
		return c.Request.Get("params", "requestState") == nil
	default:
		return false
	}
}

// followOutdated takes the network from a process that is finishing its last
// calls under m, if an edit after the one that outdated it may have narrowed it.
func (in *Instance) followOutdated(ctx context.Context, l *link, m, outdating *manifest.Manifest) {
	sandbox, ok := l.conn.(Sandboxed)
	for ok && m.Isolation != manifest.Process && ctx.Err() == nil {
		next, edited := in.server.current()
		if !outdating.ReachKeptBy(next) {
			sandbox.Update(m.Offline())
			return
		}
		select {
		case <-edited:
		case <-ctx.Done():
		}
	}
}

// apply reports whether a process that runs under m now runs under next.
func (in *Instance) apply(l *link, m, next *manifest.Manifest) bool {
	if m == next {
		return true
	}
	difference := m.Compare(next)
	switch sandbox, ok := l.conn.(Sandboxed); {
	case ok && difference == manifest.NetworkOnly:
		return !sandbox.Update(next)
	case ok && difference == manifest.Different && m.Isolation != manifest.Process && !m.ReachKeptBy(next):
		// It may run on to finish its calls. The old rules may allow too much, and
		// the new ones were not meant to go with its old files and variables.
		sandbox.Update(m.Offline())
	}
	return difference <= manifest.ToolsOnly
}

// drain holds new calls back and lets the open ones finish.
func (in *Instance) drain(r *route) {
	in.mu.Lock()
	in.route, in.draining = nil, r
	in.mu.Unlock()
	for deadline := time.Now().Add(drainPatience); time.Now().Before(deadline) && in.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		in.mu.Lock()
		busy := in.busy
		in.mu.Unlock()
		if open, _ := r.link.calls.Newest(fromClient); busy == 0 && open == nil {
			return
		}
	}
}
