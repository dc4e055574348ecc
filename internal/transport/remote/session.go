package remote

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/transport/sse"
	"github.com/bulkhead/bulkhead/internal/wire"
)

var errSessionGone = errors.New("the server has ended the session")

// session is the outcome of one legacy handshake. Its id is empty if the server keeps none.
type session struct {
	id, version string
	initialize  *wire.Message
}

func (c *conn) state() (*session, *url.URL) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session, c.postURL
}

func (s *session) stamp(h http.Header) http.Header {
	if s.id != "" {
		h.Set(header.Session, s.id)
	}
	if s.version != "" {
		h.Set(header.Version, s.version)
	}
	return h
}

// initialize holds back later messages, which need its session.
func (c *conn) initialize(ctx context.Context, out *outgoing) (*wire.Message, error) {
	s, response, err := c.handshake(ctx, out.Message)
	if c.transport == "" && mayBeOld(err) {
		if old, oldErr := c.openOld(); oldErr == nil {
			return nil, c.postOld(ctx, old, out.Message)
		} else if !errors.Is(oldErr, errNotOld) && statusOf(oldErr) == 0 {
			return nil, oldErr
		}
	}
	if err == nil && !response.Failed() {
		c.mu.Lock()
		c.session = s
		c.mu.Unlock()
	}
	return response, err
}

func (c *conn) handshake(ctx context.Context, initialize *wire.Message) (*session, *wire.Message, error) {
	resp, err := c.do(ctx, http.MethodPost, c.site.URL, postHeader(), initialize.Bytes()) //nolint:bodyclose // response closes it
	if err != nil {
		return nil, nil, err
	}
	s := &session{id: resp.Header.Get(header.Session), initialize: initialize}
	response, err := c.response(ctx, s, initialize.ID, resp)
	if err == nil {
		s.version = response.Get("result", "protocolVersion").Text()
	}
	return s, response, err
}

func (c *conn) askInSession(ctx context.Context, s *session, m *wire.Message) (*wire.Message, error) {
	response, err := c.ask(ctx, s, m)
	if errors.Is(err, errSessionGone) {
		// The request was turned away unread, so it is safe to send again.
		if s, err = c.renew(s); err == nil {
			response, err = c.ask(ctx, s, m)
		}
	}
	if err == nil && !response.Failed() {
		c.remember(m)
	}
	return response, err
}

func (c *conn) ask(ctx context.Context, s *session, m *wire.Message) (*wire.Message, error) {
	resp, err := c.do(ctx, http.MethodPost, c.site.URL, s.stamp(postHeader()), m.Bytes()) //nolint:bodyclose // response closes it
	if err != nil {
		return nil, s.explain(err)
	}
	return c.response(ctx, s, m.ID, resp)
}

// post sends what gets no response.
func (c *conn) post(ctx context.Context, s *session, m *wire.Message) error {
	return s.explain(c.hand(ctx, c.site.URL, s.stamp(postHeader()), m))
}

// explain tells an ended session from other refusals. Many servers say 400 where 404 is due.
func (s *session) explain(err error) error {
	e, ok := errors.AsType[*statusError](err)
	if !ok || s.id == "" {
		return err
	}
	if e.body != nil && (e.body.ErrorCode() == wire.CodeMethodNotFound || e.body.ErrorCode() == wire.CodeInvalidParams) {
		return err // it is about the request
	}
	if e.status == http.StatusNotFound || e.status == http.StatusBadRequest && strings.Contains(strings.ToLower(e.text), "session") {
		return errSessionGone
	}
	return err
}

func (c *conn) remember(m *wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch uri := "uri " + m.Get("params", "uri").Text(); m.Method {
	case "logging/setLevel":
		c.setUp["level"] = m
	case "resources/subscribe":
		c.setUp[uri] = m
	case "resources/unsubscribe":
		delete(c.setUp, uri)
	}
}

// renew replaces an ended session. Servers expire idle ones, and the first call
// after a pause should not fail for that.
func (c *conn) renew(ended *session) (*session, error) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if s, _ := c.state(); s != ended {
		return s, nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, 3*acceptTimeout)
	defer cancel()
	s, response, err := c.handshake(ctx, ended.initialize)
	if err == nil && (response.Failed() || s.version != ended.version) {
		err = c.broken("has ended the session, and starts no other like it")
		c.end(err)
	}
	if err == nil {
		err = c.post(ctx, s, wire.NewNotification("notifications/initialized", nil))
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	setUp := slices.Collect(maps.Values(c.setUp))
	c.mu.Unlock()
	for _, m := range setUp {
		_, _ = c.ask(ctx, s, m) // a resource may be gone, and that fails no other call
	}
	c.mu.Lock()
	c.session = s
	c.mu.Unlock()
	c.running.Go(func() { c.listen(s) })
	return s, nil
}

func (c *conn) get(ctx context.Context, s *session, at position) (*http.Response, error) {
	h := s.stamp(http.Header{"Accept": {header.EventStream}})
	if at.lastID != "" {
		h.Set("Last-Event-ID", at.lastID)
	}
	return c.do(ctx, http.MethodGet, c.site.URL, h, nil)
}

// listen keeps a GET stream open for what the server says unasked, if it offers one.
func (c *conn) listen(s *session) {
	var at position
	for failures := 0; ; failures++ {
		resp, err := c.get(c.ctx, s, at)
		if err == nil && !isStream(resp) {
			resp.Body.Close()
			return
		}
		if err == nil {
			opened := time.Now()
			if err = c.read(resp, &at, c.forward); time.Since(opened) > maxRetry {
				failures = 0
			}
		}
		if errors.Is(err, sse.ErrTooLarge) {
			at.lastID = ""
		}
		if current, _ := c.state(); refusedForGood(err) || current != s || !at.wait(c.ctx, failures) {
			return
		}
	}
}

func (c *conn) endSession() {
	s, _ := c.state()
	if s == nil || s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if resp, err := c.do(ctx, http.MethodDelete, c.site.URL, s.stamp(http.Header{}), nil); err == nil {
		resp.Body.Close()
	}
}
