package endpoint

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const listTimeout = 30 * time.Second

// exchange is a modern request as a client of the gateway.
type exchange struct {
	request  *wire.Message
	invalid  error // in place of a request
	received bool
	send     func(*wire.Message) error
}

func (*exchange) Kind() transport.Kind { return transport.Stateless }

func (e *exchange) Receive() (*wire.Message, error) {
	if e.received {
		return nil, io.EOF
	}
	e.received = true
	return e.request, e.invalid
}

func (e *exchange) Send(m *wire.Message, _ wire.ID) error { return e.send(m) }

func (h *Room) stateless(w http.ResponseWriter, r *http.Request, m *wire.Message) *refusal {
	malformed := func(code int, reason string) *refusal {
		h.report(r.Context(), &wire.Invalid{Code: code, Reason: reason, Method: m.Method})
		return refuseRequest(m.ID, http.StatusBadRequest, code, "%s", reason)
	}
	switch {
	case m.Kind == wire.Response:
		return refuse(http.StatusBadRequest, "in this revision, clients send no responses")
	case m.Kind == wire.Notification && callsTool(m.Method):
		return malformed(wire.CodeInvalidRequest, "a tool call needs an id")
	case m.Kind == wire.Notification:
		// None is defined, and with no session it could only name another client's request.
		w.WriteHeader(http.StatusAccepted)
		return nil
	case m.Meta(wire.MetaVersion).Text() == "":
		return malformed(wire.CodeInvalidParams, "_meta lacks "+wire.MetaVersion)
	}
	if err := h.checkHeaders(r, m); err != nil {
		// The error quotes arguments, which stay off the log.
		h.report(r.Context(), &wire.Invalid{Code: wire.CodeHeaderMismatch, Reason: "its Mcp-* headers don't match its body", Method: m.Method})
		return refuseRequest(m.ID, http.StatusBadRequest, wire.CodeHeaderMismatch, "%v", err)
	}
	if m.Method == "initialize" {
		return refuseRequest(m.ID, http.StatusNotFound, wire.CodeMethodNotFound, "this revision has no initialize")
	}
	out := newStream(r)
	out.status = modernStatus
	client := &exchange{request: m, send: func(reply *wire.Message) error {
		if m.Method == "tools/list" {
			h.tools.Learn(reply)
		}
		return out.push(reply, reply.Kind == wire.Response)
	}}
	// The request's context ends when the client hangs up, which is how it cancels.
	h.clients.start(r.Context(), client, func(err error) { _ = out.push(unanswered(m.ID, err), true) })
	out.answer(r.Context(), w)
	return nil
}

func (h *Room) checkHeaders(r *http.Request, m *wire.Message) error {
	if err := header.Check(r.Header, m); err != nil {
		return err
	}
	if params, known := h.tools.Params(m); known && header.CheckParams(r.Header, m, params) == nil {
		return nil
	}
	// The tool is new to this endpoint, or may have changed.
	ctx, cancel := context.WithTimeout(r.Context(), listTimeout)
	defer cancel()
	h.tools.Refresh(m, func(list *wire.Message) (response *wire.Message) {
		done := make(chan struct{})
		h.clients.start(ctx, &exchange{request: list, send: func(reply *wire.Message) error {
			if reply.Kind == wire.Response {
				response = reply
			}
			return nil
		}}, func(error) { close(done) })
		<-done
		return response
	})
	params, _ := h.tools.Params(m)
	return header.CheckParams(r.Header, m, params)
}

func modernStatus(response *wire.Message) int {
	switch response.ErrorCode() {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeInvalidParams, wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// unanswered fails a request that the gateway left open.
func unanswered(id wire.ID, cause error) *wire.Message {
	reason := "the connection ended before the response"
	if cause != nil {
		reason += ": " + cause.Error()
	}
	return wire.NewError(id, wire.CodeInternal, "bulkhead: "+reason, nil)
}
