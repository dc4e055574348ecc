package endpoint

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport"
)

// abandoned is how long a session must have been idle to give way to a new one.
// Most clients never end theirs.
const abandoned = time.Minute

// clients tracks all that the gateway serves, and the life of sessions.
type clients struct {
	ctx     context.Context
	gateway transport.Gateway
	meter   Meter
	idle    time.Duration
	served  sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	sessions map[string]*session
}

// start has the gateway serve client, and then calls done.
func (c *clients) start(ctx context.Context, client transport.Client, done func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		go done(c.ctx.Err())
		return
	}
	c.served.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.ctx, cancel)()
		done(c.gateway.Serve(ctx, client))
	})
}

func (c *clients) wait() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.served.Wait()
}

func (c *clients) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.sessions)
}

// open starts a session and holds it.
func (c *clients) open() (*session, error) {
	c.mu.Lock()
	if err := c.meter.Session(len(c.sessions)+1, c.evict); err != nil {
		c.mu.Unlock()
		return nil, err
	}
	s := newSession(c.ctx, rand.Text())
	s.holders = 1
	s.expiry = time.AfterFunc(c.idle, func() { c.expire(s) })
	c.sessions[s.id] = s
	c.mu.Unlock()
	c.start(s.ctx, s, func(err error) {
		c.end(s)
		s.closeStreams(err)
	})
	return s, nil
}

func (c *clients) evict() bool {
	var oldest *session
	for _, s := range c.sessions {
		if s.holders == 0 && time.Since(s.released) >= abandoned && (oldest == nil || s.released.Before(oldest.released)) {
			oldest = s
		}
	}
	if oldest != nil {
		c.remove(oldest)
	}
	return oldest != nil
}

// hold finds a session, which then does not expire until it is released.
func (c *clients) hold(id string) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[id]
	if s != nil {
		s.holders++
	}
	return s
}

func (c *clients) release(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.holders--; s.holders == 0 && c.sessions[s.id] == s {
		s.released = time.Now()
		s.expiry.Reset(c.idle)
	}
}

func (c *clients) expire(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.holders == 0 && time.Since(s.released) >= c.idle {
		c.remove(s)
	}
}

func (c *clients) end(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(s)
}

func (c *clients) remove(s *session) {
	delete(c.sessions, s.id)
	s.expiry.Stop()
	s.cancel()
}
