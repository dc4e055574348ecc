package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/transport/sse"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// maxResumes counts attempts in a row that bring no new event.
	maxResumes   = 5
	defaultRetry = time.Second
	minRetry     = 100 * time.Millisecond
	maxRetry     = 30 * time.Second
	drainTimeout = 20 * time.Millisecond
)

// sink takes what a server sent, and reports whether it wants more.
type sink func(*wire.Message, error) (more bool)

// forward is the sink of a stream that belongs to no request.
func (c *conn) forward(m *wire.Message, err error) bool {
	c.deliver(incoming{message: m, err: err})
	return true
}

// parse gives the messages in data to a sink, with credentials masked.
func (c *conn) parse(data []byte, to sink) (more bool) {
	parts, _, err := wire.Split([]byte(c.site.Mask(string(data))))
	if err != nil {
		return to(nil, err)
	}
	more = true
	for _, part := range parts {
		more = to(wire.Parse(part)) && more
	}
	return more
}

// position is where a stream can be resumed.
type position struct {
	lastID string
	retry  time.Duration
}

// read feeds a body to a sink until either has had enough, and closes it.
func (c *conn) read(resp *http.Response, at *position, to sink) error {
	defer resp.Body.Close()
	if !isStream(resp) {
		return c.readWhole(resp, to)
	}
	events := sse.NewReader(resp.Body, wire.MaxSize)
	events.LastID, events.Retry = at.lastID, at.retry
	err := c.readEvents(events, to)
	*at = position{events.LastID, events.Retry}
	if err == nil {
		drain(resp.Body)
	}
	return err
}

// drain gives a body a moment to end, so that its connection is used again.
func drain(body io.ReadCloser) {
	defer time.AfterFunc(drainTimeout, func() { body.Close() }).Stop()
	_, _ = io.CopyN(io.Discard, body, 4<<10)
}

func isStream(resp *http.Response) bool {
	return header.MediaType(resp.Header.Get("Content-Type")) == header.EventStream
}

func (c *conn) readWhole(resp *http.Response, to sink) error {
	data, err := bounded.Read(resp.Body, wire.MaxSize)
	switch mediaType := header.MediaType(resp.Header.Get("Content-Type")); {
	case errors.Is(err, bounded.ErrTooLarge):
		return sse.ErrTooLarge
	case err != nil:
		return err
	case len(data) == 0 || resp.StatusCode == http.StatusAccepted:
	case mediaType != header.JSON:
		return c.broken("answered with %.100q, which is not MCP", mediaType).Fix("check the server's url")
	default:
		c.parse(data, to)
	}
	return nil
}

func (c *conn) readEvents(events *sse.Reader, to sink) error {
	for {
		e, err := events.Next()
		if err != nil {
			return err
		}
		if (e.Name == "" || e.Name == "message") && !c.parse(e.Data, to) {
			return nil
		}
	}
}

// response reads the answer to a request, and forwards what comes before it. In
// a session, a stream that breaks off is resumed.
func (c *conn) response(ctx context.Context, s *session, id wire.ID, resp *http.Response) (response *wire.Message, err error) {
	var invalid error
	take := func(m *wire.Message, err error) bool {
		bad, _ := errors.AsType[*wire.Invalid](err)
		switch {
		case bad != nil && bad.Kind == wire.Response && bad.ID.Key() == id.Key():
			invalid = c.broken("sent a response that is refused: %v", bad)
		case bad == nil && m.Kind == wire.Response && (m.ID == "" || m.ID.Key() == id.Key()):
			response = m.WithID(id)
		default:
			c.deliver(incoming{m, id, err})
		}
		return response == nil && invalid == nil
	}
	var at position
	for failures := 0; ; failures++ {
		before := at.lastID
		if resp != nil {
			err = c.read(resp, &at, take)
		}
		if at.lastID != before {
			failures = 0
		}
		switch {
		case response != nil || invalid != nil:
			return response, invalid
		case failures == maxResumes:
			return nil, fault.New(fault.ExitFailed, "remote_failed", "%s, and %d tries to resume it brought nothing", fault.From(c.unanswered(err)).Reason, maxResumes)
		case s == nil || at.lastID == "" || refusedForGood(err) || errors.Is(err, sse.ErrTooLarge) || !at.wait(ctx, 0):
			return nil, c.unanswered(err)
		}
		resp, err = c.get(ctx, s, at) //nolint:bodyclose // read closes it
	}
}

// unanswered hides err's type: the request may have run, so nothing may send it again.
func (c *conn) unanswered(err error) error {
	if worded, ok := errors.AsType[*fault.Error](err); ok {
		return worded
	}
	switch {
	case errors.Is(err, sse.ErrTooLarge):
		return c.broken("sent a message larger than %d MiB", wire.MaxSize>>20)
	case err == nil || errors.Is(err, io.EOF):
		return c.broken("ended its answer without a response")
	}
	return c.broken("broke off before its response: %v", err)
}

// wait pauses as the server asked, and longer after failures. It reports whether ctx lives on.
func (at position) wait(ctx context.Context, failures int) bool {
	pause := max(cmp.Or(at.retry, defaultRetry), minRetry)
	select {
	case <-time.After(max(pause, min(pause<<min(failures, 10), maxRetry))):
		return true
	case <-ctx.Done():
		return false
	}
}
