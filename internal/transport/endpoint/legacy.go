package endpoint

import (
	"net/http"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func (h *Room) initialize(w http.ResponseWriter, r *http.Request, m *wire.Message) *refusal {
	if m.Kind != wire.Request {
		return refuse(http.StatusBadRequest, "initialize needs an id")
	}
	s, err := h.clients.open()
	if err != nil {
		return refuseRequest(m.ID, http.StatusServiceUnavailable, wire.CodeInternal, "%v", err)
	}
	defer func() {
		h.clients.release(s)
		if !s.initialized() {
			h.clients.end(s)
		}
	}()
	w.Header().Set(header.Session, s.id)
	out := newStream(r)
	out.status = func(response *wire.Message) int {
		if response.Failed() {
			w.Header().Del(header.Session)
		}
		return http.StatusOK
	}
	return s.post(w, r, post{messages: []*wire.Message{m}}, out)
}

// hold finds the request's session. The caller releases it.
func (h *Room) hold(r *http.Request) (*session, *refusal) {
	if v := r.Header.Get(header.Version); modern(v) {
		return nil, refuse(http.StatusBadRequest, "a session can't use the protocol version %q", text.Cut(v, 100))
	}
	s := h.clients.hold(r.Header.Get(header.Session))
	if s == nil {
		return nil, sessionGone()
	}
	return s, nil
}

func sessionGone() *refusal {
	return refuse(http.StatusNotFound, "the session has ended or expired: start again with initialize")
}

func (h *Room) postInSession(w http.ResponseWriter, r *http.Request, p post) *refusal {
	s, no := h.hold(r)
	if no != nil {
		return no
	}
	defer h.clients.release(s)
	return s.post(w, r, p, newStream(r))
}

func (s *session) post(w http.ResponseWriter, r *http.Request, p post, out *stream) *refusal {
	out.batch = p.batch
	for _, invalid := range p.invalid {
		if invalid.Kind == wire.Response {
			// A server is waiting for this one.
			s.deliver(r.Context(), delivery{err: invalid})
		}
		if !p.batch {
			return &refusal{http.StatusBadRequest, invalid.Answer()}
		}
		_ = out.push(invalid.Answer(), false)
	}
	var ids []wire.ID
	for _, m := range p.messages {
		if m.Kind == wire.Request {
			ids = append(ids, m.ID)
		}
	}
	if len(ids) == 0 {
		out.close()
	} else if err := s.expect(ids, out); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	defer s.forget(ids, out)
	for _, m := range p.messages {
		if !s.deliver(r.Context(), delivery{message: m}) {
			return sessionGone()
		}
		if m.Method == "notifications/cancelled" {
			s.cancelled(m.Get("params", "requestId").ID())
		}
	}
	if len(ids) == 0 && len(p.invalid) == 0 {
		w.WriteHeader(http.StatusAccepted)
	} else {
		out.answer(r.Context(), w)
	}
	return nil
}

func (h *Room) listen(w http.ResponseWriter, r *http.Request) *refusal {
	if !accepts(r, header.EventStream) {
		return refuse(http.StatusNotAcceptable, "Accept must list %s", header.EventStream)
	}
	s, no := h.hold(r)
	if no != nil {
		return no
	}
	defer h.clients.release(s)
	out := newStream(r)
	defer s.listen(out)()
	out.sendEvents(r.Context(), w, nil)
	return nil
}

func (h *Room) endSession(w http.ResponseWriter, r *http.Request) *refusal {
	s, no := h.hold(r)
	if no != nil {
		return no
	}
	h.clients.end(s)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
