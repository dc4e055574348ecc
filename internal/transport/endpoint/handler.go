package endpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	mcpPath    = "/mcp"
	healthPath = "/healthz"
)

type handler struct {
	access   *access
	clients  *clients
	tools    header.Tools
	requests chan struct{}
}

func newHandler(ctx context.Context, gateway transport.Gateway, a *access, c Config) *handler {
	return &handler{
		access:   a,
		clients:  &clients{ctx: ctx, gateway: gateway, limit: c.MaxSessions, idle: c.SessionIdle, sessions: map[string]*session{}},
		requests: make(chan struct{}, maxRequests),
	}
}

// refusal is an HTTP error, with a JSON-RPC error as its body.
type refusal struct {
	status int
	body   *wire.Message
}

func refuse(status int, format string, args ...any) *refusal {
	return refuseRequest("", status, wire.CodeInvalidRequest, format, args...)
}

func refuseRequest(id wire.ID, status, code int, format string, args ...any) *refusal {
	return &refusal{status, wire.NewError(id, code, "bulkhead: "+fmt.Sprintf(format, args...), nil)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.ContentLength != 0 {
		// Before a response goes out, net/http reads what is left of the body.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout))
	}
	if no := h.route(w, r); no != nil {
		switch no.status {
		case http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "5")
		case http.StatusUnauthorized, http.StatusForbidden:
			// Connections are counted, and a stranger's should not linger.
			w.Header().Set("Connection", "close")
		}
		writeJSON(w, no.status, no.body.Line())
	}
}

func (h *handler) route(w http.ResponseWriter, r *http.Request) *refusal {
	if no := h.access.checkSite(w, r); no != nil {
		return no
	}
	const methods = "GET, POST, DELETE"
	switch {
	case r.URL.Path == healthPath:
		writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`+"\n"))
		return nil
	case strings.TrimSuffix(r.URL.Path, "/") != mcpPath:
		return refuse(http.StatusNotFound, "the endpoint is at %s", mcpPath)
	case r.Method == http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Methods", methods)
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	if no := h.access.checkToken(w, r); no != nil {
		return no
	}
	select {
	case h.requests <- struct{}{}:
		defer func() { <-h.requests }()
	default:
		return refuse(http.StatusServiceUnavailable, "%d requests are open already", maxRequests)
	}
	switch inSession := r.Header.Get(header.Session) != ""; {
	case r.Method == http.MethodPost:
		return h.post(w, r)
	case r.Method == http.MethodGet && inSession:
		return h.listen(w, r)
	case r.Method == http.MethodDelete && inSession:
		return h.endSession(w, r)
	}
	w.Header().Set("Allow", methods)
	return refuse(http.StatusMethodNotAllowed, "send messages with POST; GET and DELETE need a session")
}

// post is the messages of one request's body.
type post struct {
	messages []*wire.Message
	invalid  []*wire.Invalid
	batch    bool
}

// single returns the message of a body that is just one, and valid.
func (p post) single() *wire.Message {
	if p.batch || len(p.messages) == 0 {
		return nil
	}
	return p.messages[0]
}

func (h *handler) post(w http.ResponseWriter, r *http.Request) *refusal {
	if header.MediaType(r.Header.Get("Content-Type")) != header.JSON {
		return refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s", header.JSON)
	}
	if !accepts(r, header.JSON) && !accepts(r, header.EventStream) {
		return refuse(http.StatusNotAcceptable, "Accept must list %s and %s", header.JSON, header.EventStream)
	}
	p, no := readPost(w, r)
	if no != nil {
		return no
	}
	for _, invalid := range p.invalid {
		h.report(r.Context(), invalid)
	}
	m, inSession := p.single(), r.Header.Get(header.Session) != ""
	switch {
	case m != nil && m.Method == "initialize" && !modern(m.Meta(wire.MetaVersion).Text()):
		return h.initialize(w, r, m)
	case inSession && r.Header.Get(header.Version) != wire.LatestModern:
		return h.postInSession(w, r, p)
	case m == nil && !p.batch:
		return &refusal{http.StatusBadRequest, p.invalid[0].Answer()}
	case m != nil && (modern(r.Header.Get(header.Version)) || modern(m.Meta(wire.MetaVersion).Text())):
		return h.stateless(w, r, m)
	}
	return refuse(http.StatusBadRequest, "the %s header is missing: start with initialize, or send one request of revision %s", header.Session, wire.LatestModern)
}

// report shows the gateway a request that the endpoint refuses, since it may belong on the audit log.
func (h *handler) report(ctx context.Context, invalid *wire.Invalid) {
	if invalid.Method == "" {
		return
	}
	done := make(chan struct{})
	h.clients.start(context.WithoutCancel(ctx), &exchange{invalid: invalid, send: func(*wire.Message) error { return nil }}, func(error) { close(done) })
	<-done
}

func modern(version string) bool {
	return version != "" && !slices.Contains(wire.LegacyVersions, version)
}

func readPost(w http.ResponseWriter, r *http.Request) (post, *refusal) {
	tooLarge := func() *refusal {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB", wire.MaxSize>>20)
	}
	if r.ContentLength > wire.MaxSize {
		return post{}, tooLarge()
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(bodyTimeout))
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 4<<20)+bytes.MinRead))
	if _, err := io.Copy(body, http.MaxBytesReader(w, r.Body, wire.MaxSize)); err != nil {
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return post{}, tooLarge()
		}
		return post{}, refuse(http.StatusBadRequest, "can't read the body: %v", err)
	}
	_ = deadlines.SetReadDeadline(time.Time{})
	parts, batch, err := wire.Split(body.Bytes())
	if invalid, ok := errors.AsType[*wire.Invalid](err); ok {
		return post{invalid: []*wire.Invalid{invalid}}, nil
	}
	p := post{batch: batch}
	for _, part := range parts {
		m, err := wire.Parse(part)
		if invalid, ok := errors.AsType[*wire.Invalid](err); ok {
			p.invalid = append(p.invalid, invalid)
		} else {
			p.messages = append(p.messages, m)
		}
	}
	return p, nil
}

func accepts(r *http.Request, mediaType string) bool {
	listed := strings.Join(r.Header.Values("Accept"), ",")
	major, _, _ := strings.Cut(mediaType, "/")
	for entry := range strings.SplitSeq(listed, ",") {
		if entry = header.MediaType(entry); entry == mediaType || entry == major+"/*" || entry == "*/*" {
			return true
		}
	}
	return listed == ""
}
