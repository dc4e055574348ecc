package endpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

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

func (h *Room) post(w http.ResponseWriter, r *http.Request, v visit) *refusal {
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
	end, no := v.work.begin(p)
	if no != nil {
		return no
	}
	defer end()
	if no := h.countCalls(w, p); no != nil {
		return no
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
		if m.Listens() {
			var release func()
			r, release = v.whileValid(r)
			defer release()
		}
		return h.stateless(w, r, m)
	}
	return refuse(http.StatusBadRequest, "the %s header is missing: start with initialize, or send one request of revision %s", header.Session, wire.LatestModern)
}

// callsTool goes by the method as a lax server might read it.
func callsTool(method string) bool { return strings.EqualFold(method, "tools/call") }

// report shows the gateway a tool call that the endpoint refuses, since it belongs on the audit log.
func (h *Room) report(ctx context.Context, invalid *wire.Invalid) {
	if !callsTool(invalid.Method) {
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
			p.messages = append(p.messages, m.Within(r.Header.Get("Traceparent")))
		}
	}
	return p, nil
}
