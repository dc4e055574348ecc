// Package remote connects the gateway to a server that is reached by URL, over
// Streamable HTTP in either era, or over the old HTTP+SSE.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/oauth"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	maxWaiting   = 1024 // messages not yet sent
	closeTimeout = 2 * time.Second
)

var errBacklog = fmt.Errorf("the server is not taking messages, and %d wait for it", maxWaiting)

// conn implements transport.Server.
type conn struct {
	host      compartment.Host
	manifest  *manifest.Manifest
	site      *reach.Site
	transport manifest.Transport
	account   *oauth.Account // nil if the manifest sets Authorization, and in a sandbox
	tools     header.Tools

	ctx     context.Context
	end     context.CancelCauseFunc
	outbox  chan *outgoing
	inbox   chan incoming
	running sync.WaitGroup
	closing sync.Once

	mu       sync.Mutex
	calls    map[wire.ID]context.CancelFunc
	answered bool // a request has succeeded
	session  *session
	setUp    map[string]*wire.Message // what a new session must be told again
	postURL  *url.URL                 // set once HTTP+SSE is in use
	renewing sync.Mutex
}

type incoming struct {
	message *wire.Message
	request wire.ID
	err     error
}

// Dial reads the server's secrets. The first message makes the first connection.
func Dial(ctx context.Context, host compartment.Host, m *manifest.Manifest) (transport.Server, error) {
	var site *reach.Site
	err := compartment.Enforceable(m)
	if err == nil {
		site, err = reach.Open(ctx, host.Dirs, host.Audit, m)
	}
	if err != nil {
		recordEnd(host, m, err)
		return nil, err
	}
	if err := host.Audit.Record(audit.Record{Server: m.Name, Event: audit.Connect, Code: "remote", Target: site.Origin.String()}); err != nil {
		return nil, err
	}
	c := newConn(ctx, host, m, site)
	if !site.SetsAuthorization() {
		c.account = oauth.NewAccount(host.Dirs, m, site)
	}
	return c, nil
}

// Inside talks to a server that listens in a sandbox. It has no login, and its compartment keeps the record of its start and end.
func Inside(ctx context.Context, host compartment.Host, m *manifest.Manifest, box reach.Sandbox) (transport.Server, error) {
	site, err := reach.Inside(ctx, m.Listens, box)
	if err != nil {
		return nil, err
	}
	return newConn(ctx, host, m, site), nil
}

func newConn(ctx context.Context, host compartment.Host, m *manifest.Manifest, site *reach.Site) *conn {
	c := &conn{
		transport: cmp.Or(m.Remote, m.Listens).Transport,
		host:      host, manifest: m, site: site,
		outbox: make(chan *outgoing, maxWaiting), inbox: make(chan incoming),
		calls: map[wire.ID]context.CancelFunc{}, setUp: map[string]*wire.Message{},
	}
	c.ctx, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	c.running.Go(c.sendInOrder)
	return c
}

// Calls is where the guard enters the calls that the server works on.
func (c *conn) Calls() *inflight.Set { return &c.site.Calls }

func (c *conn) Send(m *wire.Message) error {
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	select {
	case c.outbox <- newOutgoing(m):
		return nil
	default:
		return errBacklog
	}
}

func (c *conn) Receive() (*wire.Message, wire.ID, error) {
	select {
	case in := <-c.inbox:
		return in.message, in.request, in.err
	case <-c.ctx.Done():
		return nil, "", context.Cause(c.ctx)
	}
}

func (c *conn) deliver(in incoming) {
	select {
	case c.inbox <- in:
	case <-c.ctx.Done():
	}
}

func (c *conn) Close() {
	c.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		c.flush(ctx)
		c.end(fault.New(fault.ExitFailed, "closed", "the connection was closed"))
		done := make(chan struct{})
		go func() {
			defer close(done)
			c.running.Wait()
			c.endSession()
		}()
		select {
		case <-done:
		case <-time.After(2 * closeTimeout):
		}
		c.site.Close()
		if c.manifest.Remote != nil {
			recordEnd(c.host, c.manifest, context.Cause(c.ctx))
		}
	})
}

func recordEnd(host compartment.Host, m *manifest.Manifest, cause error) {
	f := fault.From(cause)
	if err := host.Audit.Record(audit.Record{Server: m.Name, Event: audit.Disconnect, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy}); err != nil {
		host.Notify(m.Name + ": " + err.Error())
	}
}

// flush lets what was sent last, often a cancellation, leave.
func (c *conn) flush(ctx context.Context) {
	mark := newOutgoing(nil)
	select {
	case c.outbox <- mark:
	default:
		return
	}
	select {
	case <-mark.sent:
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
}
