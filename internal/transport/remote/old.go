package remote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/transport/sse"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// The old HTTP+SSE transport has one GET stream for all that the server says.
// Its first event names the URL that takes the client's messages.

var errNotOld = errors.New("it opens no HTTP+SSE stream")

// mayBeOld reports a refusal of initialize that no newer server would give.
func mayBeOld(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	if !ok || e.status != http.StatusBadRequest && e.status != http.StatusNotFound && e.status != http.StatusMethodNotAllowed {
		return false
	}
	if e.body == nil {
		return true
	}
	code := e.body.ErrorCode()
	return code != wire.CodeHeaderMismatch && code != wire.CodeUnsupportedVersion && code != wire.CodeMethodNotFound
}

func (c *conn) openOld() (*url.URL, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	patience := time.AfterFunc(acceptTimeout, cancel)
	defer patience.Stop()
	resp, err := c.do(ctx, http.MethodGet, c.site.URL, http.Header{"Accept": {header.EventStream}}, nil)
	if err != nil {
		cancel()
		return nil, err
	}
	events := sse.NewReader(resp.Body, wire.MaxSize)
	postURL, err := c.readEndpoint(events)
	if err != nil {
		cancel()
		resp.Body.Close()
		return nil, err
	}
	c.mu.Lock()
	c.postURL = postURL
	c.mu.Unlock()
	c.running.Go(func() {
		defer cancel()
		defer resp.Body.Close()
		c.end(c.broken("closed its event stream: %v", c.readEvents(events, c.forward)))
	})
	return postURL, nil
}

func (c *conn) readEndpoint(events *sse.Reader) (*url.URL, error) {
	e, err := events.Next()
	if err != nil || e.Name != "endpoint" {
		return nil, fault.New(fault.ExitFailed, "remote_failed", "%s: %w", c.site.Origin, errNotOld).Fix("check the server's url and transport")
	}
	u, err := c.site.URL.Parse(strings.TrimSpace(string(e.Data)))
	if err != nil || !c.site.Origin.Holds(u) {
		return nil, c.broken("asks for messages to be sent to another origin").Fix("set the server's url to the origin that it names itself")
	}
	return u, nil
}

func (c *conn) postOld(ctx context.Context, u *url.URL, m *wire.Message) error {
	return c.hand(ctx, u, postHeader(), m)
}
